//! The enums that name a table's entries, and the type that stands for the target.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::tokens::ident;
use crate::model::Machine;
use crate::names::Names;

pub fn all(machine: &Machine) -> TokenStream {
    let registers = &machine.registers;
    let enums = [
        names("Reg", "regs", " A physical register.", &registers.regs),
        names("SubReg", "sub_regs", " A sub-register index.", &registers.sub_regs),
        names("Class", "classes", " A register class.", &registers.classes),
        names("Mode", "modes", " A variant of the machine.", &machine.modes),
        names("Opcode", "opcodes", " An opcode. [`Inst`] has its operands.", &machine.opcodes),
    ];
    let masks = registers.masks.iter().map(|(name, preserved)| {
        let names = Vec::from_iter(preserved.iter().map(|&reg| registers.regs.name(reg)));
        let doc =
            if names.is_empty() { " None.".into() } else { format!(" `{}`", names.join(" ")) };
        let (name, regs) = (ident(name), names.into_iter().map(ident));
        quote!(#[doc = #doc] pub const #name: &[super::Reg] = &[#(super::Reg::#regs),*];)
    });
    let doc = format!(" `{}`, as a type.", machine.name);
    quote! {
        #(#enums)*

        #[doc = #doc]
        #[derive(Clone, Copy, Debug)]
        pub enum Machine {}

        #[allow(dead_code)]
        impl Reg {
            /// The position of its first unit in its bank, which is often its encoding.
            pub fn number(self) -> usize {
                let reg = &TARGET.regs[self.id()];
                reg.unit.index() - TARGET.banks[reg.bank].first.index()
            }

            /// Its size in bytes.
            pub fn bytes(self) -> usize {
                let reg = &TARGET.regs[self.id()];
                usize::from(reg.lanes) * usize::from(reg.bytes)
            }
        }

        impl ::regalloc_core::typed::codec::Encode for Reg {
            fn encode(&self, operands: &mut ::regalloc_core::typed::codec::Writer) {
                ::regalloc_core::typed::codec::Encode::encode(&self.id(), operands);
            }
        }

        impl ::regalloc_core::typed::codec::Decode for Reg {
            fn decode(operands: &mut ::regalloc_core::typed::codec::Reader) -> Option<Self> {
                ::regalloc_core::tables::RegId::decode(operands)?.try_into().ok()
            }
        }

        /// The registers that each calling convention preserves.
        #[allow(dead_code, non_upper_case_globals)]
        pub mod mask { #(#masks)* }
    }
}

/// An enum of the entries of the target's field `table`.
fn names<T>(name: &str, table: &str, doc: &str, entries: &Names<T>) -> TokenStream {
    let (id, name, table) =
        (format_ident!("{name}Id"), format_ident!("{name}"), format_ident!("{table}"));
    let id = quote!(::regalloc_core::tables::#id);
    let variants: Vec<_> = entries.names().map(ident).collect();
    quote! {
        #[doc = #doc]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(dead_code, missing_docs, non_camel_case_types, clippy::all)]
        #[non_exhaustive]
        pub enum #name { #(#variants),* }

        // A target may have no entries of a kind.
        #[allow(dead_code, unreachable_code)]
        impl #name {
            /// All of them, in the order of their table.
            pub const ALL: &[Self] = &[#(#name::#variants),*];

            /// Its position in its table, which changes when the description does.
            pub const fn id(self) -> #id {
                #id::new(self as usize)
            }

            /// The name in the description.
            pub fn name(self) -> &'static str {
                TARGET.#table[self.id()].name
            }
        }

        impl From<#name> for #id {
            fn from(entry: #name) -> Self {
                entry.id()
            }
        }

        impl TryFrom<#id> for #name {
            type Error = #id;

            fn try_from(id: #id) -> Result<Self, #id> {
                Self::ALL.get(id.index()).copied().ok_or(id)
            }
        }

        impl ::core::fmt::Debug for #name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter) -> ::core::fmt::Result {
                f.write_str(self.name())
            }
        }
    }
}
