//! Statements that put objects in the frame.

use super::function::Function;

/// Sizes in bytes at which frames change form: the red zone, the reach of each target's immediates,
/// the intervals between probes, and where probes become a loop.
const THRESHOLDS: [usize; 11] =
    [32, 128, 512, 2048, 4096, 8192, 20480, 32768, 65536, 140_000, 600_000];
/// The first of them that is probed in a loop on every target.
const FIRST_LOOP: usize = 7;

impl Function<'_, '_> {
    pub fn fixed_array(&mut self) {
        let probes = self.program.settings.has("-fstack-clash-protection");
        let sizes =
            if probes && self.dice().percent(70) { &THRESHOLDS[FIRST_LOOP..] } else { &THRESHOLDS };
        let bytes = self.dice().pick(sizes) + self.dice().within(0..=48) - 24;
        let (name, length) = (self.program.local_name("array"), bytes / 4);
        let pages = usize::from(self.program.allows_page_alignment());
        let alignment = self.dice().weighted(&[(14, 4), (3, 16), (2, 32), (2, 128), (pages, 8192)]);
        self.block("", |function| {
            function.line(format!("_Alignas({alignment}) u32 {name}[{length}];"));
            function.use_array(&name, &length.to_string());
        });
    }

    pub fn dynamic_array(&mut self) {
        let (name, length) = (self.program.local_name("array"), self.program.local_name("length"));
        let (word, scale) = (self.word(), self.dice().pick(&[1, 5, 300, 3000]));
        let declaration = self.dice().pick(&[
            format!("u32 {name}[{length}];"),
            format!("u32 *{name} = __builtin_alloca({length} * 4);"),
            format!("u32 *{name} = __builtin_alloca_with_align({length} * 4, 512);"),
        ]);
        self.block("", |function| {
            function.line(format!("u64 {length} = 2 + ({word} & 7) * {scale};"));
            function.line(declaration);
            function.use_array(&name, &length);
        });
    }

    /// Keeps a value at each end of an array, across some statements.
    fn use_array(&mut self, name: &str, length: &str) {
        let (first, last) = (format!("{name}[0]"), format!("{name}[{length} - 1]"));
        let [a, b, sum] = [(); 3].map(|()| self.word());
        self.line(format!("{first} = {a}, {last} = {b};"));
        self.line(format!("ESCAPE({name});"));
        self.statements();
        self.line(format!("ESCAPE({name});"));
        self.line(format!("{sum} += {first} * 3 + {last};"));
    }

    /// Reads an array through a displacement near the limit of 32 bits, which a hidden index undoes.
    pub fn far_displacement(&mut self) {
        let slack = 4 * self.dice().within(1..=64) as i64;
        let displacement = ((1 << 31) - slack) * self.dice().pick(&[1, 1, -1]);
        let (length, word) = (self.dice().pick(&[4, 64, 1024]), self.word());
        self.block("", |function| {
            function.line(format!("u32 near[{length}];"));
            function.line(format!("u64 index = {}L;", 1 - displacement / 4));
            function.line(format!("near[1] = {word};"));
            function.line("__asm__ volatile(\"\" : \"+r\"(index) : \"r\"(near) : \"memory\");");
            let address = format!("(u64)near + {displacement}L + index * 4");
            function.line(format!("{word} += *(volatile u32 *)({address}) >> 1;"));
        });
    }
}
