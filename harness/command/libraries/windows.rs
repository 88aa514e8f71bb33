//! Finds a DLL on the host, and works out why Windows would not load it.

use std::path::{Path, PathBuf};

use callconv_host::{Layer, Wine, cache_folder};
use callconv_inspect::{Error, FileProblem, outline};

use super::Binary;
use crate::Outcome;

pub fn read(path: &Path) -> Outcome<Binary> {
    let is_exe = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("exe"));
    match outline(path) {
        Ok(outline) => Ok(Binary { is_program: !outline.is_dll, exports: outline.exports }),
        Err(Error::File { problem: FileProblem::DotNetOnly, .. }) if is_exe => {
            Ok(Binary { is_program: true, exports: Vec::new() })
        }
        Err(error) => Err(error.into()),
    }
}

/// Where Windows looks for a DLL that `neighbour` needs.
fn search_path(neighbour: &Path) -> Vec<PathBuf> {
    let mut folders =
        vec![neighbour.parent().filter(|folder| folder.is_dir()).unwrap_or(Path::new(".")).to_owned(), ".".into()];
    if cfg!(windows) {
        folders.extend(
            std::env::var_os("SystemRoot")
                .iter()
                .flat_map(|root| ["SysWOW64", "System32"].map(|name| Path::new(root).join(name))),
        );
        folders.extend(std::env::var_os("PATH").iter().flat_map(std::env::split_paths));
    } else {
        folders.extend(cache_folder().map(|cache| Wine::in_cache(&cache).system_folder()));
        let wine_path = std::env::var("WINEPATH").unwrap_or_default();
        folders.extend(
            wine_path.split(';').map(|folder| PathBuf::from(folder.trim_start_matches("Z:").replace('\\', "/"))),
        );
    }
    folders
}

/// Windows ignores case in file names.
fn find_in(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    copies_in(folders, name).next()
}

fn copies_in(folders: &[PathBuf], name: &str) -> impl Iterator<Item = PathBuf> {
    let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    entries.filter(move |entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path())
}

/// The file that a user means by a path or a bare name, with or without `.dll`. Failing that, the path as given.
pub fn locate(given: &str) -> PathBuf {
    let path = PathBuf::from(if cfg!(windows) { given.to_owned() } else { given.replace('\\', "/") });
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut folders = search_path(&path);
    if path.components().count() > 1 {
        folders = path.parent().map(Path::to_owned).into_iter().collect();
    }
    let exact = [PathBuf::from(given), path.clone()].into_iter().find(|path| path.is_file());
    exact.or_else(|| find_in(&folders, &name)).or_else(|| find_in(&folders, &format!("{name}.dll"))).unwrap_or(path)
}

/// A sentence about the first DLL that `path` needs, directly or not, and that is missing or unusable.
pub fn missing_dependency(path: &Path) -> Option<String> {
    let folders = search_path(path);
    let (mut pending, mut seen) = (vec![path.to_owned()], Vec::new());
    while let Some(user) = pending.pop() {
        for import in outline(&user).ok()?.imports.into_iter().filter(|import| !import.delayed) {
            let name = import.name.to_lowercase();
            // The loader maps API sets to other DLLs, and we bring bcryptprimitives ourselves.
            if seen.contains(&name)
                || ["api-ms-", "ext-ms-", "bcryptprimitives"].iter().any(|prefix| name.starts_with(prefix))
            {
                continue;
            }
            let needs = format!("{} needs {}", user.display(), import.name);
            let Some(first) = find_in(&folders, &name) else {
                return Some(format!("{needs}, which was not found; {}", remedy(&name)));
            };
            // The loader passes over a copy for another processor.
            let Some(found) = copies_in(&folders, &name).find(|copy| !is_for_another_processor(copy)) else {
                return Some(format!("{needs}, but {}; {}", outline(&first).err()?, remedy(&name)));
            };
            seen.push(name);
            if found.parent() == Some(&folders[0]) {
                match outline(&found)
                    .map(|needed| import.functions.into_iter().find(|function| !needed.exports.contains(function)))
                {
                    Err(error) => return Some(format!("{needs}, but {error}")),
                    Ok(Some(function)) => return Some(format!("{needs}, but that one does not export {function}")),
                    Ok(None) => pending.push(found),
                }
            }
        }
    }
    None
}

fn is_for_another_processor(path: &Path) -> bool {
    matches!(outline(path), Err(Error::File { problem: FileProblem::WrongMachine(_), .. }))
}

fn remedy(name: &str) -> &'static str {
    if name.starts_with("vcruntime") || name.starts_with("msvcp") {
        "install the x86 version of Microsoft's Visual C++ Redistributable, or link the C runtime statically"
    } else {
        "put a 32-bit one in the same folder"
    }
}

/// The DLLs beside `path` that it needs.
pub fn neighbours(path: &Path) -> Vec<PathBuf> {
    let imports = outline(path).map(|outline| outline.imports).unwrap_or_default();
    imports.iter().filter_map(|import| find_in(&search_path(path)[..1], &import.name)).collect()
}

/// How a worker is to name the DLL. One of the system's own goes by its name, which lets the loader choose.
pub fn for_worker(path: &Path) -> String {
    let is_system =
        path.parent().and_then(Path::file_name).is_some_and(|folder| folder == "system32" || folder == "SysWOW64")
            && search_path(Path::new("")).iter().any(|folder| Some(folder.as_path()) == path.parent());
    match path.file_name().filter(|_| is_system) {
        Some(name) => name.to_string_lossy().into_owned(),
        None => Layer::FOR_WINDOWS.path(path),
    }
}
