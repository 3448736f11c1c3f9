//! How a function is called.

use super::Program;
use super::types::{Type, Value};

/// Every function also takes `Cells *p`, ahead of its parameters.
#[derive(Clone)]
pub struct Signature {
    pub convention: Option<&'static str>,
    pub result: Option<Type>,
    pub parameters: Vec<Type>,
    /// Whether the parameters are passed as `...`.
    pub is_variadic: bool,
}

impl Signature {
    /// That of the function which the driver calls.
    pub const ENTRY: Self =
        Self { convention: None, result: Some(Type::U64), parameters: vec![], is_variadic: false };

    /// The head of a function, with these names for its parameters.
    pub fn declare(&self, name: &str, parameters: &[Value]) -> String {
        let convention = self.convention.map(|it| format!(" CONVENTION({it})")).unwrap_or_default();
        let result = self.result.map_or("void".into(), |ty| ty.to_string());
        let parameters: String = if self.is_variadic {
            ", ...".into()
        } else {
            parameters.iter().map(|value| format!(", {} {value}", value.ty)).collect()
        };
        format!("__attribute__((noinline)){convention} {result} {name}(Cells *p{parameters})")
    }
}

impl Program<'_> {
    pub fn choose_signature(&mut self, is_leaf: bool) -> Signature {
        let mut conventions = self.settings.target.conventions().to_vec();
        conventions.retain(|convention| self.allows_convention(convention, is_leaf));
        let convention = (!conventions.is_empty() && self.dice.percent(55))
            .then(|| self.dice.pick(&conventions));
        let is_variadic = convention.is_none() && self.dice.percent(12);

        let mut types = vec![Type::U32, Type::U32, Type::U64, Type::U64, Type::F64];
        if !is_variadic {
            // A variadic call would promote these.
            types.extend([Type::U8, Type::F32]);
        }
        types.extend(self.settings.has_vectors().then_some(Type::U32x4));
        types.retain(|ty| ty.is_word() || self.allows_passing_floats(convention));

        let (most, most_floats) = (self.most_parameters(convention), self.most_float_parameters());
        let dice = &mut self.dice;
        let count = dice.weighted(&[(4, 0..=0), (4, 1..=4), (2, 5..=14)]);
        let mut parameters: Vec<_> = (0..dice.within(count)).map(|_| dice.pick(&types)).collect();
        parameters.truncate(most);
        for surplus in parameters.iter_mut().filter(|ty| !ty.is_word()).skip(most_floats) {
            *surplus = Type::U64;
        }
        let result = dice.percent(60).then(|| dice.pick(&types));
        Signature { convention, result, parameters, is_variadic }
    }
}
