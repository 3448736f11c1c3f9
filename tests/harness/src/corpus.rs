//! What the corpus holds. `tests/corpus` pins the packages and has the workloads.

/// A real program with a deterministic workload.
pub struct Program {
    /// Its name in tests and tables.
    pub name: &'static str,
    /// Whether it is one of the five C libraries, which the benchmark also averages apart.
    pub classic: bool,
    pub(crate) source: Source,
    /// The files named on its command line.
    pub(crate) inputs: &'static [Input],
}

impl Program {
    /// Those that the cross targets build. Rust's would need its standard library for each.
    pub fn portable() -> impl Iterator<Item = &'static Self> {
        PROGRAMS.iter().filter(|program| matches!(program.source, Source::C(_)))
    }
}

pub(crate) enum Source {
    C(Library),
    /// The binary of the corpus package that has the program's name.
    Rust,
}

/// C code driven by `workloads/<name>.c`. Paths are relative to the vendored packages.
pub(crate) struct Library {
    /// Files, and directories that stand for all the C files directly in them.
    pub sources: &'static [&'static str],
    /// Files in those directories that are no part of the library.
    pub except: &'static [&'static str],
    pub includes: &'static [&'static str],
    pub defines: &'static [&'static str],
}

pub(crate) enum Input {
    Workload(&'static str),
    Vendored(&'static str),
}

/// The corpus.
pub static PROGRAMS: [Program; 8] = [
    Program {
        name: "lua",
        classic: true,
        source: Source::C(Library {
            sources: &["lua-src/lua-5.4.9"],
            except: &[],
            includes: &["lua-src/lua-5.4.9"],
            // Lua would seed these from the clock, and counts would not repeat.
            defines: &["luai_makeseed(L)=0", "l_randomizePivot()=0", "LUA_USE_POSIX"],
        }),
        inputs: &[Input::Workload("script.lua")],
    },
    Program {
        name: "bzip2",
        classic: true,
        source: Source::C(Library {
            sources: &[
                "bzip2-sys/bzip2-1.0.8/blocksort.c",
                "bzip2-sys/bzip2-1.0.8/bzlib.c",
                "bzip2-sys/bzip2-1.0.8/compress.c",
                "bzip2-sys/bzip2-1.0.8/crctable.c",
                "bzip2-sys/bzip2-1.0.8/decompress.c",
                "bzip2-sys/bzip2-1.0.8/huffman.c",
                "bzip2-sys/bzip2-1.0.8/randtable.c",
            ],
            except: &[],
            includes: &["bzip2-sys/bzip2-1.0.8"],
            defines: &[],
        }),
        inputs: &[],
    },
    Program {
        name: "zlib",
        classic: true,
        source: Source::C(Library {
            sources: &["libz-sys/src/zlib"],
            except: &[],
            includes: &["libz-sys/src/zlib"],
            defines: &["HAVE_UNISTD_H"],
        }),
        inputs: &[],
    },
    Program {
        name: "zstd",
        classic: true,
        source: Source::C(Library {
            sources: &[
                "zstd-sys/zstd/lib/common",
                "zstd-sys/zstd/lib/compress",
                "zstd-sys/zstd/lib/decompress",
            ],
            except: &[],
            includes: &["zstd-sys/zstd/lib"],
            defines: &["ZSTD_DISABLE_ASM"],
        }),
        inputs: &[],
    },
    Program {
        name: "sqlite",
        classic: true,
        source: Source::C(Library {
            sources: &["libsqlite3-sys/sqlite3/sqlite3.c"],
            except: &[],
            includes: &["libsqlite3-sys/sqlite3"],
            defines: &[],
        }),
        inputs: &[Input::Workload("queries.sql")],
    },
    Program {
        name: "opus",
        classic: false,
        source: Source::C(Library {
            sources: &[
                "opusic-sys/opus/celt",
                "opusic-sys/opus/silk",
                "opusic-sys/opus/silk/float",
                "opusic-sys/opus/src",
            ],
            except: &[
                "mini_kfft.c",
                "opus_compare.c",
                "opus_custom_demo.c",
                "opus_demo.c",
                "qext_compare.c",
                "repacketizer_demo.c",
            ],
            includes: &[
                "opusic-sys/opus/include",
                "opusic-sys/opus/celt",
                "opusic-sys/opus/silk",
                "opusic-sys/opus/silk/float",
            ],
            defines: &["OPUS_BUILD", "VAR_ARRAYS", "HAVE_LRINT", "HAVE_LRINTF"],
        }),
        inputs: &[],
    },
    Program {
        name: "tree-sitter",
        classic: false,
        source: Source::C(Library {
            sources: &["tree-sitter/src/lib.c", "tree-sitter-c/src/parser.c"],
            except: &[],
            includes: &["tree-sitter/include", "tree-sitter/src"],
            defines: &["NDEBUG"],
        }),
        inputs: &[
            Input::Vendored("lua-src/lua-5.4.9/lparser.c"),
            Input::Vendored("lua-src/lua-5.4.9/lvm.c"),
            Input::Vendored("bzip2-sys/bzip2-1.0.8/blocksort.c"),
            Input::Vendored("libz-sys/src/zlib/inflate.c"),
        ],
    },
    Program { name: "logs", classic: false, source: Source::Rust, inputs: &[] },
];
