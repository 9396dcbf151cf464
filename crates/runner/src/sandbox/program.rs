//! Finds the operator's program, on the host and as the sandbox shows it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::{Mount, SandboxOptions};
use crate::Error;

/// The `PATH` in a sandbox.
pub const SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
pub const PROGRAMS: &str = "/run/patchbay/bin";
pub const OWN_PROGRAM: &str = "patchbay";

/// Finds `program` as the operator's shell would, except that `patchbay` is always this binary.
pub fn find_on_host(program: &OsStr) -> Result<PathBuf, Error> {
    if program == OWN_PROGRAM {
        return Ok(env::current_exe()?);
    }
    let search_path = env::var_os("PATH").unwrap_or_default();
    let found = if program.as_encoded_bytes().contains(&b'/') {
        Some(PathBuf::from(program)).filter(|path| is_executable(path))
    } else {
        env::split_paths(&search_path).map(|dir| dir.join(program)).find(|path| is_executable(path))
    };
    let found = found.ok_or_else(|| {
        Error::Setup(format!("{} was not found, or is not executable", program.display()))
    })?;
    Ok(std::path::absolute(found)?)
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

pub struct Program {
    pub host_path: PathBuf,
    pub sandbox_path: PathBuf,
    /// What the program needs, and no other mount shows.
    pub mounts: Vec<Mount>,
}

/// Finds `program` among `mounts`, or else on the host.
pub fn resolve_program(
    program: &OsStr,
    options: &SandboxOptions,
    mounts: &[Mount],
    data_dir: &Path,
) -> Result<Program, Error> {
    let on_host = |inner: &Path| {
        mounts
            .iter()
            .rev()
            .find_map(|mount| mount.to_host_path(inner))
            .filter(|path| !path.starts_with(data_dir))
    };
    let own_path = options.variables.iter().rfind(|variable| variable.name == "PATH");
    let search_path = own_path.map_or(SEARCH_PATH.as_ref(), |variable| variable.value.as_os_str());
    let is_shown = |host: &Path| {
        host.canonicalize()
            .is_ok_and(|real| mounts.iter().any(|mount| mount.to_sandbox_path(&real).is_some()))
    };
    // Joining leaves an absolute path as it is.
    let mut candidates = env::split_paths(search_path).map(|dir| dir.join(program));
    let is_relative_path =
        Path::new(program).is_relative() && program.as_encoded_bytes().contains(&b'/');
    if !is_relative_path
        && program != OWN_PROGRAM
        && let Some(found) = candidates.find_map(|sandbox_path| {
            let host_path =
                on_host(&sandbox_path).filter(|path| is_executable(path) && is_shown(path))?;
            Some(Program { host_path, sandbox_path, mounts: Vec::new() })
        })
    {
        return Ok(found);
    }
    let found = find_on_host(program)?;
    let real = found.canonicalize()?;
    if !real.starts_with(data_dir)
        && let Some(inner) = mounts.iter().rev().find_map(|mount| mount.to_sandbox_path(&real))
    {
        return Ok(Program { host_path: real, sandbox_path: inner, mounts: Vec::new() });
    }
    // An npm package loads its dependencies from the directory in which it is installed.
    let packages = real.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
    let Some(packages) = packages.filter(|dir| !data_dir.starts_with(dir)) else {
        let inner = Path::new(PROGRAMS).join(found.file_name().unwrap_or_default());
        let mounts = vec![Mount::read_only(&real, &inner)];
        return Ok(Program { host_path: real, sandbox_path: inner, mounts });
    };
    let mut mounts = vec![Mount::read_only(packages, packages)];
    if let Ok(node) = find_on_host("node".as_ref()) {
        mounts.push(Mount::read_only(node.canonicalize()?, Path::new(PROGRAMS).join("node")));
    }
    Ok(Program { sandbox_path: real.clone(), host_path: real, mounts })
}

/// Returns `program` as a container runs it: from a mount, or else from the image.
pub fn resolve_in_container(program: &OsStr, mounts: &[Mount]) -> Program {
    let (path, own_binary) = (Path::new(program), program == OWN_PROGRAM);
    let host_path = mounts.iter().rev().find_map(|mount| mount.to_host_path(path));
    let sandbox_path = if own_binary { super::layout::OWN_BINARY.into() } else { path.to_owned() };
    Program { host_path: host_path.unwrap_or_default(), sandbox_path, mounts: Vec::new() }
}

/// `-- python3 agent.py` is a common error: the sandbox does not show `agent.py`.
pub fn warn_about_unmounted_files(args: &[OsString], mounts: &[Mount]) {
    for path in args.iter().map(Path::new).filter(|path| path.is_file()) {
        if !mounts.iter().any(|mount| mount.to_host_path(path).is_some()) {
            tracing::warn!(file = %path.display(), "the command will not find this file: name it with --mount, and by its full path");
        }
    }
}
