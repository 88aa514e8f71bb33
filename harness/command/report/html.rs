//! A report as one page that needs no other file and runs no script.

use callconv_suite::report::{Row, Table};
use callconv_suite::{Finding, Report};
use maud::{DOCTYPE, Markup, PreEscaped, html};

fn page(subject: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "callconv: " (subject) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// For a run that gave no report.
pub fn render_error(reason: &str) -> String {
    page("no verdict", html! { h1 { "No verdict" } pre.bad { (reason) } })
}

pub fn render(report: &Report) -> String {
    let is_green = report.conforms() && report.doubt().is_none();
    let body = html! {
        h1 { (report.heading()) }
        p.verdict.(if is_green { "good" } else { "bad" }) { (report.summary()) }
        @if !report.findings.is_empty() {
            ol { @for finding in &report.findings {
                li { a href={ "#" (finding.id) } { (finding.title()) } " " code { (finding.prototype) } }
            } }
        }
        h2 { "Conformance" }
        div.tables { @for table in &report.matrix { (matrix(table)) } }
        @for (heading, findings) in [("Findings", &report.findings), ("Uncovered faults", &report.uncovered)] {
            @if !findings.is_empty() { h2 { (heading) } }
            @for finding in findings { (card(finding)) }
        }
        @if !report.known.is_empty() {
            h2 { "Known failures" }
            ul { @for known in &report.known { li { (known) br; code { (known.prototype) } } } }
        }
        @if !report.remarks().is_empty() {
            h2 { "Notes" }
            ul { @for remark in report.remarks() { li { (remark) } } }
        }
    };
    page(&report.subject, body)
}

fn matrix(table: &Table) -> Markup {
    let rows = table.rows();
    html! {
        table {
            caption { "against " (table.against) }
            tr { @for name in &rows[0] { th { (name) } } }
            @for row in &rows[1..] {
                tr { @for text in row { td.good[text == "ok"].bad[text.ends_with("failed")] { (text) } } }
            }
        }
    }
}

fn card(finding: &Finding) -> Markup {
    html! {
        section id=(finding.id) {
            h3 { (finding.title()) small { (finding.confirmation()) } }
            @if !finding.prototype.is_empty() { pre { (finding.prototype) } }
            p { (finding.expected) ", but " strong { (finding.observed) } "." }
            @for hint in &finding.hints { p { (hint) "." } }
            @if !finding.picture.is_empty() {
                table.picture {
                    tr { th { "place" } th { "holds" } th { "expected" } th { "observed" } }
                    @for row in &finding.picture { (slot(row)) }
                }
            }
            @if finding.when.is_some() {
                p.quiet { "Seen in " (finding.cases.max(1)) " of the kind: " (finding.condition) br; code { "callconv replay " (finding.id) } }
            }
        }
    }
}

fn slot(row: &Row) -> Markup {
    let holds = if row.holds.is_empty() { "unused" } else { &row.holds };
    html! {
        tr.quiet[row.holds.is_empty()].stack[row.place.starts_with('[')] {
            th { (row.place) }
            td { (holds) }
            td.word { (row.expected) }
            td.word.bad[row.wrong] { @if row.observed.is_empty() { span.quiet { "not seen" } } @else { (row.observed) } }
        }
    }
}
