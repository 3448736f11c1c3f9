//! `static TARGET`.
//!
//! Thousands of opcodes have only hundreds of distinct operand lists between them. Each is written
//! once, as a constant, which keeps both the compiler's work and the binary small.

use std::hash::Hash;

use indexmap::IndexSet;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::packed;
use super::tokens::{id, ids, number, option};
use crate::model::{
    Address, Arg, Costs, FoldKey, Form, Guard, MAX_LANE_BYTES, MAX_UNITS, Machine, Mode, Numbers,
    Opcode, Operand, Part, Registers, Role, Saving, Scalable, Shorter, Sum, Template, Variant,
    View,
};
use crate::names::Names;

pub fn target(machine: &Machine) -> TokenStream {
    let Machine { name, costs, policy, whole_slots, .. } = machine;
    let mut shared = Shared::default();
    let [shapes, regs] = packed::regs(&machine.registers);
    let registers = shared.registers(&machine.registers);
    let modes: Vec<_> = machine.modes.iter().map(|(name, it)| shared.mode(name, it)).collect();
    let opcodes = shared.opcodes(&machine.opcodes).table();
    let rules = machine.neighbour_rules.iter().map(|(name, rule)| {
        let (when, others) = (id("ClassId", rule.when), id("ClassId", rule.others));
        quote!(NeighbourRule { name: #name, when: #when, others: #others })
    });
    let jump = shared.template(&machine.jump);
    let undefined = option(machine.undefined.as_ref().map(|it| shared.template(it)));
    let llvm = option(machine.llvm.as_ref());
    let (constants, unpackers) = (shared.constants(), packed::unpackers());
    let doc = format!(" The tables of `{name}`.");
    quote! {
        #[doc = #doc]
        #[allow(dead_code, long_running_const_eval, clippy::all)]
        pub static TARGET: ::regalloc_core::tables::Target = {
            use ::regalloc_core::tables::*;
            assert!(MAX_UNITS == #MAX_UNITS && MAX_LANE_BYTES == #MAX_LANE_BYTES);
            #shapes #constants #unpackers
            Target {
                name: #name,
                regs: #regs,
                #registers
                modes: &[#(#modes),*],
                opcodes: #opcodes,
                neighbour_rules: &[#(#rules),*],
                whole_slots: #whole_slots,
                jump: #jump,
                undefined: #undefined,
                costs: #costs,
                policy: #policy,
                llvm: #llvm,
            }
        };
    }
}

/// Values that are written once each, as constants.
struct Pool<T>(IndexSet<T>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(IndexSet::new())
    }
}

impl<T: Hash + Eq> Pool<T> {
    fn place(&mut self, value: T) -> usize {
        self.0.insert_full(value).0
    }

    fn name(&mut self, prefix: &str, value: T) -> Ident {
        format_ident!("{prefix}{}", self.place(value))
    }

    fn constants(
        &self,
        prefix: &str,
        ty: TokenStream,
        emit: impl FnMut(&T) -> TokenStream,
    ) -> TokenStream {
        let names = (0..self.0.len()).map(|index| format_ident!("{prefix}{index}"));
        let values = self.0.iter().map(emit);
        quote!(#(const #names: #ty = #values;)*)
    }
}

/// What opcodes have in common: everything but their names, folds and variants.
#[derive(PartialEq, Eq, Hash)]
struct Common<'a> {
    operands: &'a [Operand],
    clobbers: &'a [usize],
    reads: &'a [usize],
    traits: Vec<&'a String>,
    address: Option<&'a Address>,
    sum: Option<Sum>,
    refusal: Option<&'a String>,
    flagless: Option<&'a Template>,
    extended: Option<&'a Template>,
    rebanked: Option<usize>,
    lanewise: Option<usize>,
    shorter: Option<Shorter>,
}

impl<'a> Common<'a> {
    fn of(opcode: &'a Opcode) -> Self {
        Self {
            operands: &opcode.operands,
            clobbers: &opcode.clobbers,
            reads: &opcode.reads,
            traits: opcode.traits.iter().collect(),
            address: opcode.address.as_ref(),
            sum: opcode.sum,
            refusal: opcode.refusal.as_ref(),
            flagless: opcode.flagless.as_ref(),
            extended: opcode.extended.as_ref(),
            rebanked: opcode.rebanked,
            lanewise: opcode.lanewise,
            shorter: opcode.shorter,
        }
    }
}

#[derive(Default)]
struct Shared<'a> {
    commons: Pool<Common<'a>>,
    folds: Pool<FoldKey>,
    args: Pool<&'a [Arg]>,
    sets: Pool<&'a [usize]>,
}

impl<'a> Shared<'a> {
    fn registers(&mut self, registers: &'a Registers) -> TokenStream {
        let banks = registers.banks.iter().map(|(name, bank)| {
            let (first, len) = (id("Unit", bank.units.start), number(bank.units.len()));
            let (bytes, order) = (bank.bytes, ids("Unit", &bank.order));
            let compact = ids("Unit", &bank.compact);
            let mask = option(bank.mask.map(|reg| id("RegId", reg)));
            let (flags, views) = (ids("RegId", &bank.flags), &bank.views);
            let scalable = option(bank.scalable.as_ref());
            quote!(Bank {
                name: #name, first: #first, len: #len, lane_bytes: #bytes, order: #order,
                compact: #compact, mask: #mask, flags: #flags, views: &[#(#views),*],
                scalable: #scalable,
            })
        });
        let sub_regs = registers.sub_regs.iter().enumerate().map(|(index, (name, part))| {
            let Part { lane, lanes, offset, bytes } = *part;
            let class = option(registers.sub_reg_classes.get(&index).map(|&it| id("ClassId", it)));
            let lane = number(lane);
            let except = option(registers.sub_reg_exceptions.get(&index).map(|&(bank, other)| {
                let (bank, other) = (id("BankId", bank), id("SubRegId", other));
                quote!((#bank, #other))
            }));
            quote!(SubRegInfo {
                except: #except,
                name: #name,
                lane: #lane,
                lanes: #lanes,
                offset: #offset,
                bytes: #bytes,
                class: #class,
            })
        });
        let classes = registers.classes.iter().map(|(name, class)| {
            let (regs, bytes) = (self.sets.name("SET", &class.regs), class.bytes);
            quote!(ClassInfo { name: #name, regs: #regs, bytes: #bytes })
        });
        let masks = registers.masks.iter().map(|(name, preserved)| {
            let preserved = packed::reg_ids(preserved);
            quote!(MaskInfo { name: #name, preserved: #preserved })
        });
        quote! {
            banks: &[#(#banks),*],
            sub_regs: &[#(#sub_regs),*],
            classes: &[#(#classes),*],
            masks: &[#(#masks),*],
        }
    }

    fn opcodes(&mut self, opcodes: &'a Names<Opcode>) -> packed::Opcodes<'a> {
        let mut table = packed::Opcodes { names: opcodes.names().collect(), ..Default::default() };
        for opcode in opcodes.values() {
            let common = self.commons.place(Common::of(opcode));
            table.rows.push([common, opcode.folds.len(), opcode.variants.len()]);
            table.folds.extend(opcode.folds.iter().map(|fold| {
                [self.folds.place(fold.key()), fold.form.opcode, self.args.place(&fold.form.args)]
            }));
            table.variants.extend(opcode.variants.iter().map(|it| self.variant(it)));
        }
        table
    }

    fn variant(&mut self, Variant { tie, when, form }: &'a Variant) -> TokenStream {
        let (tie, when, form) = (option(tie.map(number)), option(*when), self.template(form));
        quote!(Variant { tie: #tie, when: #when, form: #form })
    }

    fn template(&mut self, template: &'a Template) -> TokenStream {
        let (opcode, args) =
            (id("OpcodeId", template.opcode), number(self.args.place(&template.args)));
        quote!(Template { opcode: #opcode, args: ARGS[#args] })
    }

    fn mode(&mut self, name: &str, mode: &'a Mode) -> TokenStream {
        let reserved = ids("RegId", &mode.lacks);
        let [moves, swaps, spills, reloads] =
            [&mode.moves, &mode.swaps, &mode.spills, &mode.reloads]
                .map(|forms| forms.iter().map(|form| self.form(form)).collect::<Vec<_>>());
        let jump = option(mode.jump.as_ref().map(|it| self.template(it)));
        quote!(ModeInfo {
            jump: #jump,
            name: #name,
            reserved: #reserved,
            moves: &[#(#moves),*],
            swaps: &[#(#swaps),*],
            spills: &[#(#spills),*],
            reloads: &[#(#reloads),*],
        })
    }

    fn form(&mut self, Form { class, bytes, align, cost, code }: &'a Form) -> TokenStream {
        let (class, code) = (id("ClassId", *class), code.iter().map(|it| self.template(it)));
        quote!(Form { class: #class, bytes: #bytes, align: #align, cost: #cost, code: &[#(#code),*] })
    }

    fn constants(mut self) -> TokenStream {
        let commons = std::mem::take(&mut self.commons.0);
        let (mut operands, mut addresses) = (Pool::default(), Pool::default());
        let common = |common: Common<'a>| {
            let [flagless, extended] = [common.flagless, common.extended]
                .map(|form| option(form.map(|it| self.template(it))));
            let operands = common.operands.iter().map(|it| operands.name("OPERAND", it));
            let (defs, uses) = (ids("RegId", common.clobbers), ids("RegId", common.reads));
            let traits = common.traits.iter().map(|name| format_ident!("{}", name.to_uppercase()));
            let address = option(common.address.map(|it| addresses.name("ADDRESS", it)));
            let rebanked = option(common.rebanked.map(|it| id("OpcodeId", it)));
            let lanewise = option(common.lanewise.map(|it| id("OpcodeId", it)));
            let shorter = option(common.shorter);
            let (sum, refusal) = (option(common.sum), option(common.refusal));
            quote!(OpcodeInfo {
                name: "",
                operands: &[#(#operands),*],
                implicit_defs: #defs,
                implicit_uses: #uses,
                traits: Traits::empty() #(.union(Traits::#traits))*,
                flagless: #flagless,
                extended: #extended,
                rebanked: #rebanked,
                lanewise: #lanewise, shorter: #shorter,
                variants: &[],
                address: #address,
                sum: #sum,
                folds: &[],
                refusal: #refusal,
            })
        };
        let commons = Vec::from_iter(commons.into_iter().map(common));
        let operands =
            operands.constants("OPERAND", quote!(OperandInfo), |it| it.to_token_stream());
        let addresses = addresses.constants("ADDRESS", quote!(&Address), |it| quote!(&#it));
        let sets = self.sets.constants("SET", quote!(&[RegId]), |regs| packed::reg_ids(regs));
        let args = self.args.0.iter().map(|args| quote!(&[#(#args),*]));
        let (no_fold, folds) =
            (formless_fold(&FoldKey::default()), self.folds.0.iter().map(formless_fold));
        quote! {
            #operands #addresses #sets
            const ARGS: &[&[Arg]] = &[#(#args),*];
            const COMMONS: &[OpcodeInfo] = &[#(#commons),*];
            const NO_FOLD: Fold = #no_fold;
            const FORMLESS: &[Fold] = &[#(#folds),*];
        }
    }
}

fn formless_fold(&(operands, bytes, align, when): &FoldKey) -> TokenStream {
    let [load, twin, store, tie] = operands.map(|position| option(position.map(number)));
    let when = option(when);
    quote!(Fold {
        load: #load, twin: #twin, store: #store, tie: #tie, bytes: #bytes, align: #align,
        when: #when, form: Template { opcode: OpcodeId::new(0), args: &[] },
    })
}

impl ToTokens for Costs {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let [time, bytes] = [&self.time, &self.bytes].map(|prices| {
            let fields = prices.iter().map(|(field, _)| format_ident!("{field}"));
            let prices = prices.iter().map(|(_, price)| price);
            quote!(#(#fields: #prices,)*)
        });
        let pairs = self.pairs;
        tokens.extend(quote!(Costs {
            time: Prices { #time ..Costs::USUAL.time },
            bytes: Prices { #bytes ..Costs::USUAL.bytes },
            pairs: #pairs,
        }));
    }
}

impl ToTokens for Shorter {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let reused = self.reused.map(|position| option(position.map(number)));
        let (compact, when) = (self.compact, option(self.when));
        let saves = match self.saves {
            Saving::Usual => quote!(Usual),
            Saving::Bytes(bytes) => quote!(Bytes(#bytes)),
            Saving::Move => quote!(Move),
        };
        tokens.extend(quote!(Shorter {
            reused: [#(#reused),*],
            compact: #compact,
            when: #when,
            saves: Saving::#saves,
        }));
    }
}

impl ToTokens for Scalable {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (bytes, by) = (self.bytes, option(self.by.map(|reg| id("RegId", reg))));
        tokens.extend(quote!(Scalable { bytes: #bytes, by: #by }));
    }
}

impl ToTokens for Guard {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (operand, min, max) = (number(self.operand), self.min, self.max);
        tokens.extend(quote!(Guard { operand: #operand, min: #min, max: #max }));
    }
}

impl ToTokens for Address {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { bits, symbol_bits, .. } = self;
        let (base, offset) = (number(self.base), number(self.offset));
        let blanks = self.blanks.iter().map(|&(at, blank)| (number(at), blank));
        let blanks = blanks.map(|(at, blank)| quote!((#at, #blank)));
        tokens.extend(quote!(Address {
            base: #base, offset: #offset, bits: #bits, symbol_bits: #symbol_bits,
            blanks: &[#(#blanks),*],
        }));
    }
}

impl ToTokens for Sum {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (base, offset, subtracts) = (number(self.base), number(self.offset), self.subtracts);
        tokens.extend(quote!(Sum { base: #base, offset: #offset, subtracts: #subtracts }));
    }
}

impl ToTokens for Operand {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (name, classes) = (&self.name, ids("ClassId", &self.classes));
        let tied_to = option(self.tied_to.map(number));
        let numbers = option(self.numbers.as_deref());
        let role = match self.role {
            Role::Use => quote!(Use),
            Role::Def => quote!(Def),
            Role::EarlyDef => quote!(EarlyDef),
            Role::Other => quote!(Other),
        };
        let is_optional = self.holds == crate::model::Holds::OptionalRegister;
        tokens.extend(quote!(OperandInfo {
            is_optional: #is_optional,
            name: #name, role: Role::#role, classes: #classes, tied_to: #tied_to,
            numbers: #numbers,
        }));
    }
}

impl ToTokens for Numbers {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let text = &self.text;
        let ranges = self.ranges.iter().map(|(min, max)| quote!((#min, #max)));
        tokens.extend(quote!(&Numbers { text: #text, ranges: &[#(#ranges),*] }));
    }
}

impl ToTokens for View {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (offset, bytes, rest) = (self.offset, self.bytes, format_ident!("{}", self.rest));
        tokens.extend(quote!(ViewInfo { offset: #offset, bytes: #bytes, rest: Rest::#rest }));
    }
}

impl ToTokens for Arg {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match *self {
            Self::Dest => quote!(Arg::Dest),
            Self::Source => quote!(Arg::Source),
            Self::Slot => quote!(Arg::Slot),
            Self::Block => quote!(Arg::Block),
            Self::NoReg => quote!(Arg::NoReg),
            Self::Imm(value) => quote!(Arg::Imm(#value)),
            Self::Operand(position) => {
                let position = number(position);
                quote!(Arg::Operand(#position))
            }
            Self::Flipped(position, bits) => {
                let position = number(position);
                quote!(Arg::Flipped(#position, #bits))
            }
            Self::Reg(reg) => {
                let reg = id("RegId", reg);
                quote!(Arg::Reg(#reg))
            }
        });
    }
}
