//! Answers a policy's questions from a function's attributes and the fields of its header.

use crate::tables::{Facts, Policy};

/// A name and its value, which is empty if it has none.
pub type Attribute<'a> = (&'a str, &'a str);

/// Where a function's features come from.
#[derive(Clone, Copy)]
pub enum Features<'a> {
    /// From its `target-features`, with what this policy knows of how they imply each other.
    Mentioned(&'a Policy),
    /// From LLVM: these are on, in the order of their names, and all others are off.
    Enabled(&'a [String]),
}

/// What LLVM says about one function.
pub struct FunctionFacts<'a> {
    /// The processor to assume, in place of the function's own.
    pub cpu: Option<&'a str>,
    /// Its features.
    pub features: Features<'a>,
    /// The triple of its module.
    pub triple: &'a str,
    /// The words that precede its name in its definition.
    pub keywords: &'a str,
    /// Of two with one name, the later counts.
    pub attributes: &'a [Attribute<'a>],
    /// Answers [`Facts::field`].
    pub fields: &'a dyn Fn(&str) -> Vec<&'a str>,
}

impl FunctionFacts<'_> {
    /// Each feature that `target-features` mentions, and whether it is switched on there.
    fn switches(&self) -> impl DoubleEndedIterator<Item = (&str, bool)> {
        let mentions = self.attribute("target-features").unwrap_or_default().split(',');
        mentions.filter_map(|mention| Some((mention.get(1..)?, mention.starts_with('+'))))
    }
}

impl Facts for FunctionFacts<'_> {
    fn cpu(&self) -> Option<&str> {
        self.cpu.or_else(|| self.attribute("target-cpu"))
    }

    fn feature(&self, name: &str) -> Option<bool> {
        match self.features {
            Features::Mentioned(policy) => policy.feature(name, self.switches()),
            Features::Enabled(names) => Some(names.binary_search_by_key(&name, |it| it).is_ok()),
        }
    }

    fn features(&self) -> Vec<&str> {
        if let Features::Enabled(names) = self.features {
            return names.iter().map(String::as_str).collect();
        }
        let mut features = Vec::new();
        for (switch, is_on) in self.switches() {
            features.retain(|&name| name != switch);
            features.extend(is_on.then_some(switch));
        }
        features
    }

    fn knows_every_feature(&self) -> bool {
        matches!(self.features, Features::Enabled(_))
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
