//! What the corpus holds. `tests/corpus` pins the packages and has the workloads.

/// A real program with a deterministic workload.
pub struct Program {
    /// Its name in tests and tables.
    pub name: &'static str,
    /// What it is averaged with.
    pub group: Group,
    pub(crate) source: Source,
    /// The files named on its command line.
    pub(crate) inputs: &'static [Input],
}

/// The sets of programs that the benchmark reports apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    /// The first five C libraries.
    Classic,
    /// The rest of those that weights are tuned on.
    Other,
    /// Those that no weight may be tuned on. `tests/corpus/held_out` pins their packages.
    HeldOut,
}

impl Program {
    /// Whether it is written in C.
    pub fn is_portable(&self) -> bool {
        !matches!(self.source, Source::Rust)
    }

    /// Those that the cross targets build. Rust's would need its standard library for each.
    pub fn portable() -> impl Iterator<Item = &'static Self> {
        PROGRAMS.iter().filter(|program| program.is_portable())
    }
}

pub(crate) enum Source {
    C(Library),
    /// The binary of the corpus package that has the program's name.
    Rust,
    /// All small kernels of `tests/corpus/loops`.
    Loops,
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
        group: Group::Classic,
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
        group: Group::Classic,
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
        group: Group::Classic,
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
        group: Group::Classic,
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
        group: Group::Classic,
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
        group: Group::Other,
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
        group: Group::Other,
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
    Program { name: "logs", group: Group::Other, source: Source::Rust, inputs: &[] },
];

/// The programs that are kept out of tuning.
pub static HELD_OUT: [Program; 3] = [
    Program {
        name: "brotli",
        group: Group::HeldOut,
        source: Source::C(Library {
            sources: &[
                "brotli-sys/brotli/common",
                "brotli-sys/brotli/dec",
                "brotli-sys/brotli/enc",
            ],
            except: &[],
            includes: &["brotli-sys/brotli/include"],
            defines: &[],
        }),
        inputs: &[],
    },
    Program {
        name: "webp",
        group: Group::HeldOut,
        source: Source::C(Library {
            sources: &[
                "libwebp-sys/vendor/sharpyuv",
                "libwebp-sys/vendor/src/dec",
                "libwebp-sys/vendor/src/dsp",
                "libwebp-sys/vendor/src/enc",
                "libwebp-sys/vendor/src/utils",
            ],
            except: &[],
            includes: &["libwebp-sys/vendor"],
            defines: &[],
        }),
        inputs: &[],
    },
    Program {
        name: "quickjs",
        group: Group::HeldOut,
        source: Source::C(Library {
            sources: &[
                "libquickjs-sys/embed/quickjs/cutils.c",
                "libquickjs-sys/embed/quickjs/libregexp.c",
                "libquickjs-sys/embed/quickjs/libunicode.c",
                "libquickjs-sys/embed/quickjs/quickjs.c",
            ],
            except: &[],
            includes: &["libquickjs-sys/embed/quickjs"],
            // QuickJS would take a seed from the clock. The workload has the stand-in.
            defines: &[
                "_GNU_SOURCE",
                "CONFIG_VERSION=\"2021-03-27\"",
                "gettimeofday=stopped_clock",
            ],
        }),
        inputs: &[Input::Workload("script.js")],
    },
];

/// The small kernels, as one program.
pub static LOOPS: Program =
    Program { name: "loops", group: Group::Other, source: Source::Loops, inputs: &[] };
