//! `explain`: what its page says, and that a browser shows it.

use std::fs;
use std::os::unix::fs::MetadataExt;

use regalloc_harness::shapes::SHAPES;

use crate::{EXAMPLE, Folder, assert_has, document};

const HOSTILE: &str = "</title><img src=x><script>document.write(1)</script>\"&amp;";

/// One value crosses a call in a loop, and one is a constant.
const LOOP: &str = "bb.0:
    liveins: $rdi
    %count:gr64 = COPY $rdi
    %big:gr64 = MOV64ri 81985529216486895
    bb.1:
    successors: %bb.1(9), %bb.2(1)
    CALL64pcrel32 &f, csr_noregs
    FAKE_USE %count, %big
    JCC_1 %bb.1, 5, implicit undef $eflags
    bb.2:
    RET 0";

fn page(text: &str) -> String {
    Folder::with(&[("in.mir", text)]).run(&["explain", "in.mir", "-o", "-"]).quiet()
}

/// The rows of the table of reasons.
fn reasons(page: &str) -> Vec<&str> {
    page.lines().filter(|line| line.starts_with("<tr><td")).collect()
}

#[test]
fn each_addition_has_its_value_cause_and_cost_dearest_first() {
    let page = page(&document("", LOOP));
    let [reload, repeat, spill] = reasons(&page)[..] else { panic!("{page}") };
    for text in [">10.0<", ">reload<", "FAKE_USE reads %count"] {
        assert_has(reload, text);
    }
    assert_has(repeat, "FAKE_USE reads %big");
    for text in [">1.0<", ">spill<", "%count must be in memory", "gives up its register"] {
        assert_has(spill, text);
    }
    assert_has(&page, "<title>%count in rdi</title>");
    assert_has(&page, "runs 10.0 times a call");
}

#[test]
fn nothing_that_is_added_goes_unexplained() {
    let shapes = SHAPES.iter().filter(|shape| shape.target == "x86_64").map(|shape| shape.mir(600));
    for text in shapes.chain([EXAMPLE.to_owned()]) {
        let folder = Folder::with(&[("in.mir", &text)]);
        let stats = folder.run(&["alloc", "in.mir", "-o", "out.mir", "--stats", "-"]).quiet();
        let total = &serde_json::from_str::<serde_json::Value>(&stats).unwrap()["total"];
        let page = page(&text);
        for kind in ["spill", "reload", "move", "fold", "rematerialisation"] {
            let explained = page.matches(&format!("class=\"{kind}\" title=")).count();
            assert_eq!(Some(explained as u64), total[format!("{kind}s")].as_u64(), "{kind}s");
        }
        assert!(!page.contains("(unnamed)"), "a value has no name");
    }
}

#[test]
fn several_functions_are_listed_dearest_first() {
    let text =
        document("", "bb.0:\nRET 0").replace("name: f", "name: <other>") + &document("", LOOP);
    let folder = Folder::with(&[("in.mir", &text), ("none.mir", "")]);
    let explain = |flags: &[&str]| folder.run(&[&["explain"], flags].concat());
    let list = explain(&["in.mir", "-o", "list.html"]).quiet();
    let rows = Vec::from_iter(list.lines().skip(1).map(|it| Vec::from_iter(it.split_whitespace())));
    assert_eq!(
        rows,
        [["21.0", "1", "1", "1", "0", "0", "f"], ["0", "0", "0", "0", "0", "0", "<other>"]]
    );
    assert_has(&folder.read("list.html"), "0  &lt;other&gt;\n");
    explain(&["in.mir", "--function", "<otter>"]).fails(1, "the nearest are <other>, f");
    explain(&["none.mir"]).fails(1, "has no functions");
    explain(&["in.mir", "-g"]).fails(2, "do not apply");
    assert_has(&explain(&["in.mir", "--function", "f"]).quiet(), "<h1>f</h1>");
}

#[test]
#[ignore = "needs LLVM 22"]
fn source_has_its_lines_and_variables() {
    let source = "long g(long);\nint idle() { return 0; }\nlong busy(long kept) {\n  \
                  try { asm volatile(\"\" ::: \"rbx\", \"rbp\", \"r12\", \"r13\", \"r14\", \"r15\", \"rdi\");\n  \
                  long total = kept * 3;\n  g(0); // <b>\n  return total; } catch (...) { return 1; }\n}\n";
    let folder = Folder::with(&[("in.cpp", source)]);
    let explain = |flags: &[&str]| {
        folder.run(&[&["explain", "in.cpp", "--max-registers", "2"], flags].concat()).quiet()
    };
    let list = explain(&[]);
    assert!(list.find("busy(long)") < list.find("idle()") && list.contains("busy(long)"), "{list}");

    let page = explain(&["-g", "--function", "busy"]);
    assert_has(&page, "in.cpp:6: g(0); // &lt;b&gt;");
    assert_has(&page, "<title>total (%");
    assert!(reasons(&page).iter().all(|it| it.contains(", in.cpp:")), "{page}");
    let plain = explain(&["--function", "_Z4busyl"]);
    assert!(!plain.contains("in.cpp") && !plain.contains("total ("), "{plain}");
    assert_eq!(reasons(&plain).len(), reasons(&page).len());
    assert_eq!(folder.names(), ["in.cpp"]);

    let (program, ir) =
        (env!("CARGO_BIN_EXE_regalloc-x86_64"), "define void @_Z2ttIiEvT_() { ret void }");
    let page = folder.run_program(program, &["explain", "-", "--function", "tt<int>"], ir).quiet();
    assert_has(&page, "<h1>void tt&lt;int&gt;(int)</h1>");
}

#[test]
#[cfg(feature = "amdgpu")]
fn a_gpu_has_its_occupancy_steps() {
    let shape = SHAPES.iter().find(|shape| shape.target == "amdgpu").unwrap();
    let folder = Folder::with(&[("in.mir", &shape.mir(300))]);
    let page = folder
        .run_program(env!("CARGO_BIN_EXE_regalloc-amdgpu"), &["explain", "in.mir", "-o", "-"], "")
        .quiet();
    assert_has(&page, " waves</text>");
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_draws_the_page_and_names_stay_text() {
    let body = LOOP.replace("&f", "&\"<img src=y>\"").replace("bb.2:", "bb.2.<img>:");
    let text = document("", &body).replace("name: f", &format!("name: '{HOSTILE}'"));
    let folder = Folder::with(&[("page.html", &page(&text)), ("blank.html", "")]);
    // Chromium will not start as root with its sandbox on.
    let is_root = fs::metadata(folder.0.path()).unwrap().uid() == 0;
    let browse = |flags: &[&str]| {
        let offline = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-quic",
        ];
        let common = [
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--user-data-dir=profile",
            "--window-size=1400,900",
        ];
        let sandbox = if is_root { &["--no-sandbox"][..] } else { &[] };
        let run =
            folder.run_program("chromium", &[&common, &offline[..], sandbox, flags].concat(), "");
        assert_eq!(run.status, 0, "{}", run.stderr);
        run.stdout
    };
    let dom = browse(&["--dump-dom", "page.html"]);
    assert_has(&dom, "<h1>&lt;/title&gt;&lt;img src=x&gt;&lt;script&gt;");
    assert_has(&dom, "&lt;img src=y&gt;");
    assert!(!dom.contains("<img") && !dom.contains("<script"), "{dom}");

    let [drawn, blank] = ["page.html", "blank.html"].map(|file| {
        browse(&["--screenshot=shot.png", file]);
        fs::metadata(folder.0.path().join("shot.png")).unwrap().len()
    });
    assert!(drawn > 4 * blank, "the screenshot has {drawn} bytes, and a blank one {blank}");
}
