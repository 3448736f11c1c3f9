//! Just enough of WASI for the workloads: one file to read, standard output, and a clock that
//! stands still. Calling anything else is a trap.

use std::fs;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;

use wasmtime::{Caller, Extern, Linker, Memory, Module, Result, Store, bail, format_err};

const WASI: &str = "wasi_snapshot_preview1";
/// The program's name, and that of its input in the only directory.
const ARGUMENTS: [&str; 2] = ["program", "input"];

const STDOUT: u32 = 1;
const DIRECTORY: u32 = 3;
const FILE: u32 = 4;

const SUCCESS: u32 = 0;
const BAD_DESCRIPTOR: u32 = 8;
const NO_SUCH_FILE: u32 = 44;

struct Host {
    input: Option<Cursor<Vec<u8>>>,
    stdout: Vec<u8>,
}

type Guest<'a> = Caller<'a, Host>;

/// Runs a program, with `input` as its argument if there is one. Returns what it printed.
pub fn run(module: &Module, input: Option<&Path>) -> anyhow::Result<String> {
    let input = input.map(fs::read).transpose()?.map(Cursor::new);
    let mut store = Store::new(module.engine(), Host { input, stdout: Vec::new() });
    let mut linker = Linker::new(module.engine());
    define_process(&mut linker)?;
    define_directory(&mut linker)?;
    define_files(&mut linker)?;
    linker.define_unknown_imports_as_traps(module)?;
    let instance = linker.instantiate(&mut store, module)?;
    instance.get_typed_func::<(), ()>(&mut store, "_start")?.call(&mut store, ())?;
    Ok(String::from_utf8(store.into_data().stdout)?)
}

fn define_process(linker: &mut Linker<Host>) -> Result<()> {
    let arguments = |guest: &Guest| &ARGUMENTS[..1 + usize::from(guest.data().input.is_some())];
    linker.func_wrap(WASI, "args_sizes_get", move |mut guest: Guest, count: u32, size: u32| {
        let arguments = arguments(&guest);
        put_word(&mut guest, count, arguments.len())?;
        put_word(&mut guest, size, arguments.iter().map(|text| text.len() + 1).sum())
    })?;
    linker.func_wrap(WASI, "args_get", move |mut guest: Guest, list: u32, mut at: u32| {
        for (entry, text) in (list..).step_by(4).zip(arguments(&guest)) {
            put_word(&mut guest, entry, at as usize)?;
            put(&mut guest, at, format!("{text}\0").as_bytes())?;
            at += text.len() as u32 + 1;
        }
        Ok(SUCCESS)
    })?;
    linker.func_wrap(WASI, "environ_sizes_get", |mut guest: Guest, count: u32, size: u32| {
        put_word(&mut guest, count, 0).and(put_word(&mut guest, size, 0))
    })?;
    linker.func_wrap(WASI, "clock_time_get", |mut guest: Guest, _: u32, _: u64, time: u32| {
        put(&mut guest, time, &[0; 8])
    })?;
    linker.func_wrap(WASI, "proc_exit", |status: u32| -> Result<()> {
        bail!("the program exits with {status}")
    })?;
    Ok(())
}

fn define_directory(linker: &mut Linker<Host>) -> Result<()> {
    linker.func_wrap(WASI, "fd_prestat_get", |mut guest: Guest, fd: u32, at: u32| match fd {
        DIRECTORY => put_word(&mut guest, at, 0).and(put_word(&mut guest, at + 4, ".".len())),
        _ => Ok(BAD_DESCRIPTOR),
    })?;
    linker.func_wrap(
        WASI,
        "fd_prestat_dir_name",
        |mut guest: Guest, _: u32, at: u32, _: u32| put(&mut guest, at, b"."),
    )?;
    // Of no known type, with no flags and every right.
    linker.func_wrap(WASI, "fd_fdstat_get", |mut guest: Guest, _: u32, at: u32| {
        put(&mut guest, at, [[0; 8], [u8::MAX; 8], [u8::MAX; 8]].as_flattened())
    })?;
    #[rustfmt::skip]
    let open = |mut guest: Guest, _: u32, _: u32, path: u32, length: u32, _: u32, _: u64, _: u64,
                _: u32, fd: u32| {
        match get(&mut guest, path, length)? == ARGUMENTS[1].as_bytes() {
            true => put_word(&mut guest, fd, FILE as usize),
            false => Ok(NO_SUCH_FILE),
        }
    };
    linker.func_wrap(WASI, "path_open", open)?;
    Ok(())
}

fn define_files(linker: &mut Linker<Host>) -> Result<()> {
    linker.func_wrap(
        WASI,
        "fd_write",
        |mut guest: Guest, fd: u32, list: u32, n: u32, done: u32| {
            let mut bytes = Vec::new();
            for (at, length) in buffers(&mut guest, list, n)? {
                bytes.extend(get(&mut guest, at, length)?);
            }
            match fd {
                STDOUT => guest.data_mut().stdout.extend(&bytes),
                _ => io::stderr().write_all(&bytes)?,
            }
            put_word(&mut guest, done, bytes.len())
        },
    )?;
    linker.func_wrap(
        WASI,
        "fd_read",
        |mut guest: Guest, fd: u32, list: u32, n: u32, done: u32| {
            let mut total = 0;
            for (at, length) in buffers(&mut guest, list, n)? {
                let mut bytes = Vec::new();
                total += file(&mut guest, fd)?.take(length.into()).read_to_end(&mut bytes)?;
                put(&mut guest, at, &bytes)?;
            }
            put_word(&mut guest, done, total)
        },
    )?;
    linker.func_wrap(
        WASI,
        "fd_seek",
        |mut guest: Guest, fd: u32, by: i64, from: u32, to: u32| {
            let position = file(&mut guest, fd)?.seek(match from {
                0 => SeekFrom::Start(by.try_into()?),
                1 => SeekFrom::Current(by),
                _ => SeekFrom::End(by),
            })?;
            put(&mut guest, to, &position.to_le_bytes())
        },
    )?;
    linker.func_wrap(WASI, "fd_close", |_: u32| SUCCESS)?;
    Ok(())
}

fn file<'a>(guest: &'a mut Guest, fd: u32) -> Result<&'a mut Cursor<Vec<u8>>> {
    let file = guest.data_mut().input.as_mut().filter(|_| fd == FILE);
    file.ok_or_else(|| format_err!("descriptor {fd} is not the input's"))
}

/// The address and length of each buffer in a list.
fn buffers(guest: &mut Guest, list: u32, count: u32) -> Result<Vec<(u32, u32)>> {
    let bytes = get(guest, list, 8 * count)?;
    let pairs = bytes.as_chunks().0.iter().map(|&pair| u64::from_le_bytes(pair));
    Ok(pairs.map(|pair| (pair as u32, (pair >> 32) as u32)).collect())
}

fn memory(guest: &mut Guest) -> Result<Memory> {
    let memory = guest.get_export("memory").and_then(Extern::into_memory);
    memory.ok_or_else(|| format_err!("the program exports no memory"))
}

fn get(guest: &mut Guest, at: u32, length: u32) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    memory(guest)?.read(guest, at as usize, &mut bytes)?;
    Ok(bytes)
}

fn put(guest: &mut Guest, at: u32, bytes: &[u8]) -> Result<u32> {
    memory(guest)?.write(guest, at as usize, bytes)?;
    Ok(SUCCESS)
}

fn put_word(guest: &mut Guest, at: u32, word: usize) -> Result<u32> {
    put(guest, at, &u32::try_from(word)?.to_le_bytes())
}
