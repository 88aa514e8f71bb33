//! Tests of calls by prototype and of the Magic forms. Those that run a DLL need 32-bit Windows.

mod fuzz;
mod requests;

#[cfg(all(windows, target_arch = "x86"))]
mod running {
    mod by_prototype;
    mod magic;

    use std::path::PathBuf;
    use std::sync::{Mutex, MutexGuard, PoisonError};

    /// The mocks keep results and counts in static variables, so tests take turns.
    fn turn() -> MutexGuard<'static, ()> {
        static TURN: Mutex<()> = Mutex::new(());
        TURN.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A mock's path, or any other DLL's name.
    fn locate(dll: &str) -> PathBuf {
        if dll.starts_with("mock_") { callconv_fixtures::folder().join(dll) } else { dll.into() }
    }

    /// `value` after the trip from a worker to the host, which must not change it.
    fn sent<T: serde::Serialize + serde::de::DeserializeOwned + PartialEq + std::fmt::Debug>(value: T) -> T {
        let received = serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap();
        assert_eq!(value, received);
        received
    }
}
