//! The progress bar, and Ctrl-C.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use callconv_suite::Control;
use callconv_suite::report::count;
use indicatif::{ProgressBar, ProgressStyle};

/// The control of this process's run. The first Ctrl-C stops the run, which then writes its reports.
pub fn control() -> &'static Control {
    static CONTROL: LazyLock<Control> = LazyLock::new(|| {
        // Without a handler Ctrl-C still ends the process, and the workers with it.
        let _ = ctrlc::set_handler(|| CONTROL.stop.store(true, Relaxed));
        Control::default()
    });
    &CONTROL
}

/// Runs `work`, with a bar on standard error if that is a terminal.
pub fn show_while<T>(unit: &str, work: impl FnOnce() -> T) -> T {
    let (control, bar) = (control(), ProgressBar::new(0));
    let style =
        |template: &str| ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let styles = [
        format!("{{spinner}} {{human_pos}} {unit}, {{elapsed}}{{msg}}"),
        format!("{{bar:30}} {{human_pos}}/{{human_len}} {unit}{{msg}}"),
    ];
    let (finished, waiting) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while waiting.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                let (planned, findings) = (control.planned.load(Relaxed), control.findings.load(Relaxed));
                bar.set_style(style(&styles[usize::from(planned > 0)]));
                bar.set_length(planned);
                bar.set_position(control.done.load(Relaxed));
                bar.set_message(if findings > 0 { format!(", {}", count(findings, "finding")) } else { String::new() });
            }
            bar.finish_and_clear();
        });
        let _finished = finished;
        work()
    })
}
