//! Runs one of LLVM's programs, and allocates the functions that its shim sends over a socket.

use crate::cli::failure::{Blame, Failure};
use crate::cli::tool::nameless_file;
use crate::plugin::{Session, Tally};
use bytemuck::{bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};
use rustix::io::{FdFlags, fcntl_setfd};
use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitStatus, Stdio};

pub(super) struct Job {
    /// As it would run with LLVM's own allocator.
    pub command: Command,
    /// The flag that loads the shim.
    pub load: OsString,
    pub stdin: Vec<u8>,
}

impl Job {
    /// Returns what the program printed. Its messages are passed on.
    pub fn run(&self, mut session: Session) -> Result<Vec<u8>, Failure> {
        let program = self.command.get_program().display();
        let (status, stdout) = (self.serve(&mut session)).map_err(|error| {
            Failure::new(Blame::Input, format!("cannot run {program}: {error}"))
        })?;
        let Tally { pipelines, allocated, refused, faults } = session.tally;
        let (blame, problem) = match status.success() {
            true if pipelines > 0 => return Ok(stdout),
            true => (Blame::Usage, NO_CODE.to_owned()),
            false if faults > 0 => (Blame::Ours, format!("failed ({status})")),
            false if refused == 0 && allocated > 0 && self.succeeds_without_us() => {
                (Blame::Ours, format!("failed ({status}), but not with its own allocator. {LINT}"))
            }
            false => (Blame::Input, format!("failed ({status})")),
        };
        Err(Failure::new(blame, format!("{program} {problem}")))
    }

    fn serve(&self, session: &mut Session) -> io::Result<(ExitStatus, Vec<u8>)> {
        let (ours, theirs) = UnixStream::pair()?;
        fcntl_setfd(&theirs, FdFlags::empty())?;
        let mut stdout = nameless_file(&[])?;
        let mut command = self.prepared()?;
        command.arg(&self.load).env(regalloc_shim::CHANNEL, theirs.as_raw_fd().to_string());
        let mut child = command.stdout(stdout.try_clone()?).spawn()?;
        drop(theirs);
        // The socket only fails once the program has ended, and its status says how.
        let mut request = Vec::new();
        while exchange(&ours, session, &mut request).is_ok() {}
        let (status, mut printed) = (child.wait()?, Vec::new());
        stdout.rewind()?;
        stdout.read_to_end(&mut printed)?;
        Ok((status, printed))
    }

    /// Only this tells an error that we caused from one in the source, which LLVM may find as late.
    fn succeeds_without_us(&self) -> bool {
        let run = |mut it: Command| it.stdout(Stdio::null()).stderr(Stdio::null()).status();
        self.prepared().and_then(run).is_ok_and(|status| status.success())
    }

    fn prepared(&self) -> io::Result<Command> {
        let mut command = Command::new(self.command.get_program());
        command.args(self.command.get_args()).stdin(nameless_file(&self.stdin)?);
        // ccache may stand in for the program, and cannot see what the result depends on.
        command.env("CCACHE_DISABLE", "1");
        Ok(command)
    }
}

const LINT: &str = "If the description is your own, the `lint` command may show why";

const NO_CODE: &str = "has not asked for any registers. With flags such as -flto, -emit-llvm and -E it \
                       generates no machine code, and with -fembed-bitcode it does so without \
                       plug-ins. For -flto, give the linker the plug-in";

/// Answers one request. Each message is led by its number of words.
fn exchange(
    mut socket: &UnixStream,
    session: &mut Session,
    request: &mut Vec<u64>,
) -> io::Result<()> {
    let mut count = 0u64;
    socket.read_exact(bytes_of_mut(&mut count))?;
    request.resize(count as usize, 0);
    socket.read_exact(cast_slice_mut(request))?;
    let answer = session.answer(request);
    socket.write_all(bytes_of(&(answer.len() as u64)))?;
    socket.write_all(cast_slice(answer))
}
