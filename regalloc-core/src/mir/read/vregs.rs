//! Virtual registers, which get their class from the `registers` list or from any operand.
//!
//! `%7` becomes virtual register 7, so that the allocator's messages agree with the file. Named
//! ones are numbered after all others, once it is known how many those are.

use crate::ir::{Function, Operand, RegOperand, Register, VReg, VirtualReg};
use crate::mir::context::Context;
use crate::mir::diagnostic::{Parsed, fail};
use crate::mir::yaml::{Document, Node};
use crate::prelude::FxHashMap;
use crate::tables::{ClassId, RegId};

/// Numbers up to this are always kept, however short the function.
const DENSE_NUMBERS: usize = 1 << 12;

#[derive(Clone, Copy, Default)]
struct Declaration<'a> {
    class: Option<ClassId>,
    preferred: Option<RegId>,
    first_mention: Option<&'a str>,
}

pub(super) struct VirtualRegs<'a> {
    numbered: Vec<Declaration<'a>>,
    named: Vec<Declaration<'a>>,
    names: FxHashMap<&'a str, usize>,
    /// Named registers count from here for now. A number past it is treated as a name, so that a
    /// short file cannot ask for a huge table.
    first_named: usize,
}

impl<'a> VirtualRegs<'a> {
    pub fn new(document_size: usize) -> Self {
        let first_named = document_size.max(DENSE_NUMBERS);
        Self { numbered: Vec::new(), named: Vec::new(), names: FxHashMap::default(), first_named }
    }

    pub fn declare(&mut self, context: &Context<'a>, document: &Document<'a>) -> Parsed<'a, ()> {
        self.numbered.reserve(document.plain_registers.len());
        for register in &document.plain_registers {
            self.declare_class(context, register.id, register.class)?;
        }
        for entry in document.root().list("registers")? {
            let (id, class) = (entry.require("id")?.value(), entry.require("class")?.value());
            let declaration = self.declare_class(context, id, class)?;
            let hint = entry.get("preferred-register").map(Node::value);
            let hint = hint.filter(|hint| hint.starts_with('$') && *hint != "$noreg");
            declaration.preferred = hint.map(|hint| context.physical(hint)).transpose()?;
        }
        Ok(())
    }

    #[inline]
    fn declare_class(
        &mut self,
        context: &Context<'a>,
        id: &'a str,
        class: &'a str,
    ) -> Parsed<'a, &mut Declaration<'a>> {
        let (_, declaration) = self.find(id);
        if declaration.class.is_some() {
            fail!(id, "`%{id}` is declared twice");
        }
        // llc lists registers that are no longer used, some of them without a class.
        declaration.class = (class != "_").then(|| context.class(class)).transpose()?;
        Ok(declaration)
    }

    #[inline]
    fn find(&mut self, name: &'a str) -> (VReg, &mut Declaration<'a>) {
        let Some(number) = name.parse().ok().filter(|&number| number < self.first_named) else {
            return self.find_named(name);
        };
        while self.numbered.len() <= number {
            self.numbered.push(Declaration::default());
        }
        (VReg::new(number), &mut self.numbered[number])
    }

    #[cold]
    fn find_named(&mut self, name: &'a str) -> (VReg, &mut Declaration<'a>) {
        let index = *self.names.entry(name).or_insert_with(|| {
            self.named.push(Declaration::default());
            self.named.len() - 1
        });
        (VReg::new(self.first_named + index), &mut self.named[index])
    }

    /// The register of an operand that is written `text`, with its `%` and perhaps a class.
    #[inline]
    pub fn mention(
        &mut self,
        context: &Context<'a>,
        text: &'a str,
        class: Option<&'a str>,
    ) -> Parsed<'a, VReg> {
        let (vreg, declaration) = self.find(&text[1..]);
        declaration.first_mention.get_or_insert(text);
        match (class, declaration.class.map(|known| context.target.classes[known].name)) {
            (Some(name), None) => declaration.class = Some(context.class(name)?),
            (Some(name), Some(known)) if name != known => {
                context.class(name)?;
                fail!(name, "`{text}` already has the class `{known}`");
            }
            _ => {}
        }
        Ok(vreg)
    }

    pub fn finish(&self, function: &mut Function) -> Parsed<'a, ()> {
        function.vregs.reserve(self.numbered.len() + self.named.len());
        for declaration in self.numbered.iter().chain(&self.named) {
            if let (None, Some(text)) = (declaration.class, declaration.first_mention) {
                fail!(
                    text,
                    "`{text}` has no register class: it is misspelt, or needs one, as in `{text}:CLASS`"
                );
            }
            let class = declaration.class.unwrap_or_default();
            function.vregs.push(VirtualReg { class, preferred: declaration.preferred });
        }
        if self.named.is_empty() {
            return Ok(());
        }
        for operand in &mut function.operands {
            if let Operand::Reg(RegOperand { reg: Register::Virtual(vreg), .. }) = operand
                && let Some(index) = vreg.index().checked_sub(self.first_named)
            {
                *vreg = VReg::new(self.numbered.len() + index);
            }
        }
        Ok(())
    }
}
