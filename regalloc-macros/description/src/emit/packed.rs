//! The long tables, as strings of numbers and the `const fn`s that unpack them.
//!
//! The compiler's time goes into checking expressions. A byte string is one expression however long
//! it is, and unpacking it at compile time costs far less than checking a literal for each entry.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::tokens::number;
use crate::model::Registers;

/// A byte string that holds each number in three bytes, which is more than any table needs.
fn pack(numbers: impl IntoIterator<Item = usize>) -> Literal {
    let bytes = numbers.into_iter().flat_map(|it| [it, it >> 8, it >> 16].map(|it| it as u8));
    Literal::byte_string(&Vec::from_iter(bytes))
}

/// A slice of `RegId`s.
pub fn reg_ids(regs: &[usize]) -> TokenStream {
    let (count, regs) = (number(regs.len()), pack(regs.iter().copied()));
    quote!(&reg_ids::<#count>(#regs))
}

/// The constant `SHAPES`, which is what registers have in common, and the slice of all `RegInfo`s.
pub fn regs(Registers { regs, .. }: &Registers) -> [TokenStream; 2] {
    let mut shapes = indexmap::IndexSet::new();
    let rows = pack(regs.values().flat_map(|reg| {
        let part = reg.part;
        let shape = (reg.bank, [part.lanes, part.offset, part.bytes], reg.constant, reg.clears);
        [shapes.insert_full(shape).0, part.lane]
    }));
    let shapes = shapes.into_iter().map(|(bank, [lanes, offset, bytes], constant, clears)| {
        quote!(RegInfo {
            name: "", bank: BankId::new(#bank), unit: Unit::new(0), lanes: #lanes, offset: #offset,
            bytes: #bytes, constant: #constant, clears: #clears,
        })
    });
    let names = regs.names();
    [quote!(const SHAPES: &[RegInfo] = &[#(#shapes),*];), quote!(&regs(&[#(#names),*], #rows))]
}

/// The opcodes, by the positions of their parts in other tables.
#[derive(Default)]
pub struct Opcodes<'a> {
    pub names: Vec<&'a str>,
    /// For each: its place in `COMMONS`, and how many folds and variants it has.
    pub rows: Vec<[usize; 3]>,
    /// For each fold, opcode after opcode: its place in `FORMLESS`, its opcode, and its `ARGS`.
    pub folds: Vec<[usize; 3]>,
    /// Opcode after opcode.
    pub variants: Vec<TokenStream>,
}

impl Opcodes<'_> {
    /// The slice of all `OpcodeInfo`s.
    pub fn table(self) -> TokenStream {
        let Self { names, rows, folds, variants } = self;
        let count = number(folds.len());
        let [rows, folds] = [rows, folds].map(|rows| pack(rows.into_iter().flatten()));
        quote!({
            static FOLDS: [Fold; #count] = folds(#folds);
            static VARIANTS: &[Variant] = &[#(#variants),*];
            &opcodes(&[#(#names),*], #rows, &FOLDS, VARIANTS)
        })
    }
}

/// The functions that the expressions above call.
pub fn unpackers() -> TokenStream {
    let reg_ids = unpack(&["reg"], quote!(RegId::new(reg)));
    let reg = quote!(RegInfo { name: names[at], unit: Unit::new(unit), ..SHAPES[shape] });
    let regs = unpack(&["shape", "unit"], reg);
    let form = quote!(Template { opcode: OpcodeId::new(opcode), args: ARGS[args] });
    let folds = unpack(&["rest", "opcode", "args"], quote!(Fold { form: #form, ..FORMLESS[rest] }));
    let opcode = quote!({
        let mut opcode = OpcodeInfo { name: names[at], ..COMMONS[common] };
        if fold_count + variant_count > 0 {
            (opcode.folds, folds) = folds.split_at(fold_count);
            (opcode.variants, variants) = variants.split_at(variant_count);
        }
        opcode
    });
    let opcodes = unpack(&["common", "fold_count", "variant_count"], opcode);
    quote! {
        const fn reg_ids<const N: usize>(rows: &[u8]) -> [RegId; N] {
            let mut table = [RegId::new(0); N];
            #reg_ids
        }
        const fn regs<const N: usize>(names: &[&'static str; N], rows: &[u8]) -> [RegInfo; N] {
            let mut table = [const { RegInfo { ..SHAPES[0] } }; N];
            #regs
        }
        const fn folds<const N: usize>(rows: &[u8]) -> [Fold; N] {
            let mut table = [NO_FOLD; N];
            #folds
        }
        const fn opcodes<const N: usize>(
            names: &[&'static str; N],
            rows: &[u8],
            mut folds: &'static [Fold],
            mut variants: &'static [Variant],
        ) -> [OpcodeInfo; N] {
            let mut table = [const { OpcodeInfo { ..COMMONS[0] } }; N];
            #opcodes
        }
    }
}

/// A loop that fills `table` with an `entry` for each of `rows`, whose numbers are its `columns`.
fn unpack(columns: &[&str], entry: TokenStream) -> TokenStream {
    let names = Vec::from_iter(columns.iter().map(|name| format_ident!("{name}")));
    let [low, middle, high] = ["low", "middle", "high"]
        .map(|byte| Vec::from_iter(names.iter().map(|name| format_ident!("{name}_{byte}"))));
    quote! {
        let (mut at, mut rows) = (0, rows);
        while let [#(#low, #middle, #high,)* later @ ..] = rows {
            #(let #names = *#low as usize | (*#middle as usize) << 8 | (*#high as usize) << 16;)*
            table[at] = #entry;
            at += 1;
            rows = later;
        }
        table
    }
}
