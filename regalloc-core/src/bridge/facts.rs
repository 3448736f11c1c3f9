//! Answers a policy's questions from a function's attributes and the fields of its header.

use crate::tables::Facts;

/// A name and its value, which is empty if it has none.
pub type Attribute<'a> = (&'a str, &'a str);

/// What LLVM says about one function.
pub struct FunctionFacts<'a> {
    /// The processor to assume, in place of the function's own.
    pub cpu: Option<&'a str>,
    /// The triple of its module.
    pub triple: &'a str,
    /// The words that precede its name in its definition.
    pub keywords: &'a str,
    /// Of two with one name, the later counts.
    pub attributes: &'a [Attribute<'a>],
    /// Answers [`Facts::field`].
    pub fields: &'a dyn Fn(&str) -> Vec<&'a str>,
}

impl Facts for FunctionFacts<'_> {
    fn cpu(&self) -> Option<&str> {
        self.cpu.or_else(|| self.attribute("target-cpu"))
    }

    fn feature(&self, name: &str) -> Option<bool> {
        // The last mention wins.
        let mut features = self.attribute("target-features")?.rsplit(',');
        features.find(|feature| feature.get(1..) == Some(name)).map(|found| found.starts_with('+'))
    }

    fn features(&self) -> Vec<&str> {
        let mut features = Vec::new();
        for mention in self.attribute("target-features").unwrap_or_default().split(',') {
            features.retain(|&name| Some(name) != mention.get(1..));
            features.extend(mention.strip_prefix('+'));
        }
        features
    }

    fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().rfind(|(key, _)| *key == name).map(|&(_, value)| value)
    }

    fn keyword(&self, name: &str) -> bool {
        self.keywords.split_ascii_whitespace().any(|keyword| keyword == name)
    }

    fn triple(&self) -> &str {
        self.triple
    }

    fn field(&self, path: &str) -> Vec<&str> {
        (self.fields)(path)
    }
}
