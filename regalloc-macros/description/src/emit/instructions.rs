//! `enum Inst`, the structs of its groups, and their conversion to and from operands.
//!
//! The compiler's work on a function grows faster than the function. So opcodes whose fields have
//! the same names and types share their code, and all of it is `#[inline]`: a crate that does not
//! use it generates no machine code for it.

use indexmap::IndexMap;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::kinds::Kinds;
use super::tokens::{id, ident, number, option};
use crate::model::{Field, Group, Holds, Machine, Opcode, Operand, Role};

/// About how many variants one `match` names. Its cost to the compiler is their number squared, plus
/// a visit to every variant of the enum.
const MAX_ARMS: usize = 1024;

pub fn all(machine: &Machine, kinds: &Kinds) -> TokenStream {
    let emitter = Emitter { machine, kinds };
    let mut by_signature = BySignature::new();
    for (index, opcode) in machine.opcodes.values().enumerate() {
        by_signature.entry(emitter.signature(opcode)).or_default().push(index);
    }
    let groups = machine.groups.iter().map(|(name, group)| emitter.group(name, group));
    let (declaration, opcode) = (emitter.declaration(), emitter.opcode());
    let signature_of = emitter.signature_of(&by_signature);
    let (encode, decode) = (emitter.encode(&by_signature), emitter.decode(&by_signature));
    let is_copy = |opcode: &Opcode| opcode.traits.contains("copy") && opcode.operands.len() == 2;
    let copy = option(machine.opcodes.values().position(is_copy).map(|it| id("OpcodeId", it)));
    quote! {
        /// The runs of operands that instructions take as one.
        #[allow(dead_code, non_camel_case_types, non_snake_case, clippy::all)]
        pub mod group {
            #[allow(unused_imports)]
            use super::{Machine, class};
            #(#groups)*
        }
        #declaration
        #opcode

        #[allow(non_snake_case, unreachable_patterns, clippy::all)]
        const _: () = {
            use ::regalloc_core::tables::{OpcodeId, Target};
            use ::regalloc_core::typed::codec::{Decode, Encode, Reader, Writer};
            use ::regalloc_core::typed::{Allocated, Phase};

            #signature_of
            #encode
            #decode

            impl ::regalloc_core::typed::Machine for Machine {
                type Reg = Reg;
                type SubReg = SubReg;
                type Inst<P: Phase> = Inst<P>;
                const TARGET: &'static Target = &TARGET;
                const COPY: Option<OpcodeId> = #copy;

                #[inline]
                fn encode<P: Phase>(inst: &Inst<P>, operands: &mut Writer) -> OpcodeId {
                    let opcode = inst.opcode().id();
                    Inst::<P>::ENCODERS[signature_of(opcode).expect("an opcode of this target")](inst, operands);
                    opcode
                }

                #[inline]
                fn decode(opcode: OpcodeId, operands: &mut Reader) -> Option<Inst<Allocated>> {
                    DECODERS[signature_of(opcode)?](opcode.index(), operands)
                }
            }
        };
    }
}

/// The type of a field.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Type {
    Single(Holds, Option<usize>),
    Group(usize),
}

/// The names and types of a variant's fields.
type Signature<'a> = Vec<(&'a str, Type)>;

/// The opcodes that have each signature.
type BySignature<'a> = IndexMap<Signature<'a>, Vec<usize>>;

struct Emitter<'a> {
    machine: &'a Machine,
    kinds: &'a Kinds<'a>,
}

impl<'a> Emitter<'a> {
    fn signature(&self, opcode: &'a Opcode) -> Signature<'a> {
        let ty = |field: &Field| match field.group {
            Some(group) => Type::Group(group),
            None => self.single(&opcode.operands[field.operands.start]),
        };
        opcode.fields.iter().map(|field| (&*field.name, ty(field))).collect()
    }

    fn single(&self, operand: &Operand) -> Type {
        Type::Single(operand.holds, self.kinds.of(&operand.classes))
    }

    fn path(&self, ty: Type) -> TokenStream {
        match ty {
            Type::Group(group) => {
                let name = ident(self.machine.groups.name(group));
                let phase = has_registers(&self.machine.groups[group]).then(|| quote!(<P>));
                quote!(group::#name #phase)
            }
            Type::Single(Holds::Register, kind) => {
                let kind = self.kinds.path(kind);
                quote!(P::Reg<#kind>)
            }
            Type::Single(Holds::OptionalRegister, kind) => {
                let kind = self.kinds.path(kind);
                quote!(::regalloc_core::typed::Optional<P::Reg<#kind>>)
            }
            Type::Single(Holds::Immediate, _) => quote!(::regalloc_core::typed::Imm),
            Type::Single(Holds::Block, _) => quote!(::regalloc_core::typed::Block),
            Type::Single(Holds::Anything, _) => quote!(::regalloc_core::ir::Operand),
        }
    }

    fn group(&self, name: &str, group: &Group) -> TokenStream {
        let (name, doc) = (ident(name), doc(&group.doc));
        let fields: Vec<_> = group.operands.iter().map(|operand| ident(&operand.name)).collect();
        let types = group.operands.iter().map(|operand| self.path(self.single(operand)));
        let typed = quote!(::regalloc_core::typed);
        let [any_phase, phase, after] =
            [quote!(P: #typed::Phase), quote!(P), quote!(#typed::Allocated)]
                .map(|phase| has_registers(group).then(|| quote!(<#phase>)));
        quote! {
            #doc
            #[derive(Clone, Copy, Debug, PartialEq)]
            #[allow(missing_docs)]
            pub struct #name #any_phase { #(pub #fields: #types),* }

            impl #any_phase #typed::codec::Encode for #name #phase {
                fn encode(&self, operands: &mut #typed::codec::Writer) {
                    #(#typed::codec::Encode::encode(&self.#fields, operands);)*
                }
            }

            impl #typed::codec::Decode for #name #after {
                fn decode(operands: &mut #typed::codec::Reader) -> Option<Self> {
                    Some(Self { #(#fields: #typed::codec::Decode::decode(operands)?),* })
                }
            }
        }
    }

    fn declaration(&self) -> TokenStream {
        let variants = self.machine.opcodes.iter().map(|(name, opcode)| {
            let (name, doc) = (ident(name), doc(&opcode.doc));
            let fields = self.signature(opcode).into_iter().map(|(name, ty)| {
                let (name, ty) = (ident(name), self.path(ty));
                quote!(#name: #ty)
            });
            quote!(#doc #name { #(#fields),* })
        });
        quote! {
            /// An instruction and its operands, before or after allocation.
            #[allow(dead_code, missing_docs, non_camel_case_types, non_snake_case, clippy::all)]
            #[non_exhaustive]
            pub enum Inst<P: ::regalloc_core::typed::Phase> { #(#variants),* }

            impl<P: ::regalloc_core::typed::Phase> Copy for Inst<P> {}

            // A derived one would match on every variant.
            impl<P: ::regalloc_core::typed::Phase> Clone for Inst<P> {
                fn clone(&self) -> Self {
                    *self
                }
            }

            impl<P: ::regalloc_core::typed::Phase> ::core::fmt::Debug for Inst<P> {
                fn fmt(&self, f: &mut ::core::fmt::Formatter) -> ::core::fmt::Result {
                    ::regalloc_core::typed::codec::debug::<Machine, P>(self, f)
                }
            }

            impl<P: ::regalloc_core::typed::Phase> ::core::fmt::Display for Inst<P> {
                fn fmt(&self, f: &mut ::core::fmt::Formatter) -> ::core::fmt::Result {
                    ::regalloc_core::typed::codec::display::<Machine, P>(self, f)
                }
            }
        }
    }

    /// The patterns, or equally the expressions, that bind each field to its own name.
    fn variants(&self, signature: &Signature, opcodes: &[usize]) -> Vec<TokenStream> {
        let fields = field_names(signature);
        let fields = quote!({ #(#fields),* });
        // `Self::` would cost the compiler a search of all variants each time.
        let names = opcodes.iter().map(|&opcode| ident(self.machine.opcodes.name(opcode)));
        names.map(|name| quote!(Inst::#name #fields)).collect()
    }

    fn opcode(&self) -> TokenStream {
        let opcodes = Vec::from_iter(self.machine.opcodes.names().enumerate());
        let names = Vec::from_iter(
            (0..opcodes.len().div_ceil(MAX_ARMS)).map(|it| format_ident!("among{it}")),
        );
        let finders = opcodes.chunks(MAX_ARMS).zip(&names).map(|(opcodes, name)| {
            let (numbers, variants) =
                (opcodes.iter().map(|it| number(it.0)), opcodes.iter().map(|it| ident(it.1)));
            quote! {
                fn #name<P: ::regalloc_core::typed::Phase>(inst: &Inst<P>) -> Option<usize> {
                    Some(match *inst { #(Inst::#variants { .. } => #numbers,)* _ => return None })
                }
            }
        });
        quote! {
            impl<P: ::regalloc_core::typed::Phase> Inst<P> {
                /// Its opcode.
                #[allow(dead_code, unreachable_patterns)]
                pub fn opcode(&self) -> Opcode {
                    #(#finders)*
                    let position = None #(.or_else(|| #names(self)))*;
                    Opcode::ALL[position.expect("each variant is in one of the matches")]
                }
            }
        }
    }

    /// A function from an opcode to the position of its signature.
    fn signature_of(&self, by_signature: &BySignature) -> TokenStream {
        let signatures = self.machine.opcodes.values().map(|opcode| self.signature(opcode));
        let positions = signatures.filter_map(|it| by_signature.get_index_of(&it));
        let positions = Literal::byte_string(&Vec::from_iter(
            positions.flat_map(|it| (it as u16).to_le_bytes()),
        ));
        quote! {
            fn signature_of(opcode: OpcodeId) -> Option<usize> {
                Some(u16::from_le_bytes(*#positions.as_chunks().0.get(opcode.index())?).into())
            }
        }
    }

    fn encode(&self, by_signature: &BySignature) -> TokenStream {
        let name = |index: usize| format_ident!("encode{index}");
        let (mut arms, mut table, mut named) = (IndexMap::<_, Vec<_>>::new(), Vec::new(), 0);
        for (signature, opcodes) in by_signature {
            let (variants, fields) = (self.variants(signature, opcodes), field_names(signature));
            let arm = quote!(#(#variants)|* => { #(Encode::encode(#fields, _operands);)* });
            arms.entry(name(named / MAX_ARMS)).or_default().push(arm);
            table.push(name(named / MAX_ARMS));
            named += opcodes.len();
        }
        let encoders = arms.iter().map(|(name, arms)| {
            quote! {
                #[inline]
                fn #name<P: Phase>(_inst: &Inst<P>, _operands: &mut Writer) {
                    match _inst { #(#arms)* _ => {} }
                }
            }
        });
        quote! {
            #(#encoders)*

            impl<P: Phase> Inst<P> {
                const ENCODERS: &'static [fn(&Self, &mut Writer)] = &[#(#table),*];
            }
        }
    }

    fn decode(&self, by_signature: &BySignature) -> TokenStream {
        let name = |index: usize| format_ident!("decode{index}");
        let decoders = by_signature.iter().enumerate().map(|(index, (signature, opcodes))| {
            let (name, fields) = (name(index), field_names(signature));
            let (variants, numbers) =
                (self.variants(signature, opcodes), opcodes.iter().copied().map(number));
            quote! {
                #[inline]
                fn #name(_opcode: usize, _operands: &mut Reader) -> Option<Inst<Allocated>> {
                    #(let #fields = Decode::decode(_operands)?;)*
                    Some(match _opcode { #(#numbers => #variants,)* _ => return None })
                }
            }
        });
        let table = (0..by_signature.len()).map(name);
        quote! {
            #(#decoders)*

            type Decoder = fn(usize, &mut Reader) -> Option<Inst<Allocated>>;
            const DECODERS: &[Decoder] = &[#(#table),*];
        }
    }
}

fn field_names(signature: &Signature) -> Vec<Ident> {
    signature.iter().map(|(name, _)| ident(name)).collect()
}

fn has_registers(group: &Group) -> bool {
    group.operands.iter().any(|operand| operand.role != Role::Other)
}

fn doc(text: &str) -> Option<TokenStream> {
    (!text.is_empty()).then(|| quote!(#[doc = #text]))
}
