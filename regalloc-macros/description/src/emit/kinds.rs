//! `mod class`: the types of virtual registers.
//!
//! Classes whose values have one bank and width are one *kind*. The largest of them is declared as
//! a type, and the others as its aliases. A member that is never allocated, such as a program
//! counter among the pointers, holds no value and so does not count.

use std::cmp::Reverse;

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{id, ident};
use crate::model::Registers;

pub struct Kinds<'a> {
    registers: &'a Registers,
    /// For each class, the one that names its kind. `None` if it mixes banks or widths.
    leaders: Vec<Option<usize>>,
}

impl<'a> Kinds<'a> {
    pub fn new(registers: &'a Registers) -> Self {
        let Registers { classes, regs, .. } = registers;
        let shapes = classes.values().map(|class| {
            let shape = regs[class.regs[0]].shape();
            let agrees = |&reg: &usize| regs[reg].shape() == shape || !registers.is_allocated(reg);
            class.regs.iter().all(agrees).then_some((shape, class.bytes))
        });
        let shapes: Vec<_> = shapes.collect();
        let leaders = shapes.iter().map(|shape| {
            let alike = (0..shapes.len()).filter(|&it| shape.is_some() && shapes[it] == *shape);
            alike.min_by_key(|&it| Reverse(classes[it].regs.len()))
        });
        Self { registers, leaders: leaders.collect() }
    }

    /// The one kind of an operand that has these classes.
    pub fn of(&self, classes: &[usize]) -> Option<usize> {
        let leader = self.leaders[*classes.first()?];
        leader.filter(|_| classes.iter().all(|&class| self.leaders[class] == leader))
    }

    /// A kind as a type. With none, any value will do.
    pub fn path(&self, kind: Option<usize>) -> TokenStream {
        let name = kind.map(|class| ident(self.registers.classes.name(class)));
        name.map_or_else(|| quote!(Machine), |name| quote!(class::#name))
    }

    pub fn module(&self) -> TokenStream {
        let classes = &self.registers.classes;
        let types = self.leaders.iter().enumerate().filter_map(|(class, leader)| {
            let name = ident(classes.name(class));
            let members = classes[class].regs.iter().map(|&reg| self.registers.regs.name(reg));
            let doc = format!(" `{}`", Vec::from_iter(members).join(" "));
            if (*leader)? != class {
                let leader = ident(classes.name((*leader)?));
                return Some(quote!(#[doc = #doc] pub type #name = #leader;));
            }
            let class = id("ClassId", class);
            Some(quote! {
                #[doc = #doc]
                pub enum #name {}

                impl ::regalloc_core::typed::Kind for #name {
                    type Machine = super::Machine;
                    const CLASS: ::core::option::Option<::regalloc_core::tables::ClassId> =
                        Some(::regalloc_core::tables::#class);
                }
            })
        });
        quote! {
            /// The types of virtual registers. Classes of one bank and width are one type.
            #[allow(dead_code, non_camel_case_types, clippy::all)]
            pub mod class { #(#types)* }
        }
    }
}
