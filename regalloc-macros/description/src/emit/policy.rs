//! The policy and the hand-off with LLVM.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use super::tokens::{id, ids, option};
use crate::model::{Expr, HandOff, Implications, Policy};
use crate::parse::manifest;

impl ToTokens for Policy {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { default_cpu, cpus, features, implications, facts, reserving_fields, .. } = self;
        let [refusals, lost_in_text] = [&self.refusals, &self.lost_in_text]
            .map(|rules| guarded(rules, |pieces| quote!(&[#(#pieces),*])));
        let modes = guarded(&self.modes, |&mode| id("ModeId", mode));
        let reserved = guarded(&self.reserved, |regs| ids("RegId", regs));
        let frame_scratch = guarded(&self.frame_scratch, |(regs, slots_over)| {
            let (regs, slots_over) = (ids("RegId", regs), option(slots_over.as_ref()));
            quote!((#regs, #slots_over))
        });
        let stack_align = option(self.stack_align.as_ref());
        let callee_saved = guarded(&self.callee_saved, |regs| ids("RegId", regs));
        let budgets = self.budgets.iter().map(|(regs, at_most)| {
            let regs = ids("RegId", regs);
            quote!(Budget { regs: #regs, at_most: #at_most })
        });
        let amendments = guarded(
            &self.amendments,
            |(field, value)| quote!(Amendment { field: #field, value: &[#(#value),*] }),
        );
        let occupancy = option(self.occupancy.as_ref());
        let spill_lanes = option(self.spill_lanes.as_ref().map(|(from, to, bytes)| {
            let (from, to) = (id("BankId", *from), id("BankId", *to));
            quote!((#from, #to, #bytes))
        }));
        tokens.extend(quote!(Policy {
            default_cpu: #default_cpu,
            cpus: &[#(#cpus),*],
            features: &[#(#features),*],
            implications: &[#(#implications),*],
            facts: &[#(#facts),*],
            refusals: #refusals,
            lost_in_text: #lost_in_text,
            modes: #modes,
            reserved: #reserved,
            frame_scratch: #frame_scratch,
            stack_align: #stack_align,
            reserving_fields: &[#(#reserving_fields),*],
            callee_saved: #callee_saved,
            budgets: &[#(#budgets),*],
            occupancy: #occupancy,
            amendments: #amendments,
            spill_lanes: #spill_lanes,
        }));
    }
}

impl ToTokens for Implications {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { feature, implies, implied_by } = self;
        tokens.extend(quote!(Implications {
            feature: #feature,
            implies: &[#(#implies),*],
            implied_by: &[#(#implied_by),*],
        }));
    }
}

fn guarded<T>(rules: &[(Expr, T)], emit: impl Fn(&T) -> TokenStream) -> TokenStream {
    let (when, then): (Vec<_>, Vec<_>) =
        rules.iter().map(|(when, then)| (when, emit(then))).unzip();
    quote!(&[#(Guarded { when: #when, then: #then }),*])
}

impl ToTokens for Expr {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Bool(value) => quote!(Expr::Bool(#value)),
            Self::Int(value) => quote!(Expr::Int(#value)),
            Self::Text(text) => quote!(Expr::Text(#text)),
            Self::Texts(texts) => quote!(Expr::Texts(&[#(#texts),*])),
            Self::Cpu => quote!(Expr::Cpu),
            Self::Used(bank) => {
                let bank = id("BankId", *bank);
                quote!(Expr::Used(#bank))
            }
            Self::Fact(index) => quote!(Expr::Fact(#index)),
            Self::Lookup { table, entries, key } => {
                let entries = entries.iter().map(|(key, value)| quote!((#key, #value)));
                quote!(Expr::Lookup { table: #table, entries: &[#(#entries),*], key: &#key })
            }
            Self::If(parts) => {
                let parts = parts.iter();
                quote!(Expr::If(&[#(#parts),*]))
            }
            Self::Apply(operator, arguments) => {
                let operator = format_ident!("{operator}");
                quote!(Expr::Apply(Operator::#operator, &[#(#arguments),*]))
            }
        });
    }
}

impl ToTokens for HandOff {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let manifest::HandOff {
            triple,
            architectures,
            clang_flags,
            clang_cpu_flag,
            llc_flags,
            text_flags,
            cut,
            resume,
            first_round,
            rescaled_body,
            needs_cpu,
            slot_address_space,
            whole_wave_field,
            slots,
            plugin_flags,
            cumulative_fields,
            cfi_scratch: _,
            left_out,
        } = &self.written;
        let cfi_scratch = ids("RegId", &self.cfi_scratch);
        let left_out = left_out.iter().map(|(what, prefixes)| {
            let prefixes = prefixes.split_whitespace();
            quote!((#what, &[#(#prefixes),*]))
        });
        let first_round = option(first_round.as_ref().zip(self.first_bank).map(|(round, bank)| {
            let (bank, manifest::FirstRound { resume, cut, .. }) = (id("BankId", bank), round);
            quote!(FirstRound { bank: #bank, resume: #resume, cut: #cut })
        }));
        let rescaled_body = option(rescaled_body.as_ref());
        let whole_wave_field = option(whole_wave_field.as_ref());
        let slots = slots.iter().zip(&self.slot_banks).map(|(kind, &bank)| {
            let bank = id("BankId", bank);
            let (stack_id, flag) = (option(kind.stack_id.as_ref()), option(kind.flag.as_ref()));
            quote!(SlotKind { bank: #bank, stack_id: #stack_id, flag: #flag })
        });
        let (files, lines) =
            (&self.places.files, proc_macro2::Literal::byte_string(&self.places.lines));
        tokens.extend(quote!(HandOff {
            places: Places { files: &[#(#files),*], lines: #lines },
            triple: #triple,
            architectures: &[#(#architectures),*],
            clang_flags: &[#(#clang_flags),*],
            clang_cpu_flag: #clang_cpu_flag,
            llc_flags: &[#(#llc_flags),*],
            text_flags: &[#(#text_flags),*],
            cfi_scratch: #cfi_scratch,
            cut: #cut,
            resume: #resume,
            first_round: #first_round,
            rescaled_body: #rescaled_body,
            needs_cpu: #needs_cpu,
            slot_address_space: #slot_address_space,
            whole_wave_field: #whole_wave_field,
            slots: &[#(#slots),*],
            plugin_flags: &[#(#plugin_flags),*],
            cumulative_fields: &[#(#cumulative_fields),*],
            left_out: &[#(#left_out),*],
        }));
    }
}
