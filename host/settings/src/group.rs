//! How settings are declared, and what is known of each.

use crate::value::{Kind, Value};
use crate::variables::{Rejected, Variables};

/// Declares a struct of settings. A field's name gives its flag and its variable, its doc comment
/// is its help, and its braces set fields of [`Setting`]. `..name: Type` takes in another group.
macro_rules! group {
    (
        $(#[doc = $about:literal])*
        pub struct $name:ident $(under $heading:literal)? {
            $($(#[doc = $help:literal])+ $field:ident: $type:ty { $($key:ident: $value:expr),* $(,)? },)*
            $(..$nested:ident: $group:ty,)*
        }
    ) => {
        $(#[doc = $about])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name {
            $(#[doc = concat!($($help),+)] pub $field: $type,)*
            $(pub $nested: $group,)*
        }

        // A group may have no settings of its own.
        #[allow(unused)]
        const _: () = {
            use $crate::{Field, Group, Setting};

            const HEADING: &str = concat!($($heading)?);
            $(
                #[allow(non_upper_case_globals)]
                static $field: Setting = Setting {
                    $($key: $value,)*
                    ..Setting::of::<$type>(stringify!($field), concat!($($help),+), HEADING)
                };
            )*

            impl Default for $name {
                fn default() -> Self {
                    Self {
                        $($field: $field.initial(),)*
                        $($nested: Default::default(),)*
                    }
                }
            }

            impl Group for $name {
                fn fields(&mut self) -> Vec<Field<'_>> {
                    let mut fields = vec![$(Field::new(&$field, &mut self.$field)),*];
                    $(fields.extend(self.$nested.fields());)*
                    fields
                }
            }
        };

        impl clap::Args for $name {
            fn augment_args(command: clap::Command) -> clap::Command {
                $crate::flags::add(command, <Self as $crate::Group>::settings())
            }

            fn augment_args_for_update(command: clap::Command) -> clap::Command {
                Self::augment_args(command)
            }
        }

        impl clap::FromArgMatches for $name {
            fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
                let mut group = Self::default();
                group.update_from_arg_matches(matches).map(|()| group)
            }

            fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
                $crate::flags::read(self, matches)
            }
        }
    };
}

/// A struct that `group!` declared.
pub trait Group: Default + Clone {
    /// Its own fields, then those of the groups in it.
    fn fields(&mut self) -> Vec<Field<'_>>;

    fn settings() -> Vec<&'static Setting> {
        let mut group = Self::default();
        group.fields().iter().map(|field| field.setting).collect()
    }

    /// Takes each setting that `variables` name. One that cannot be read is left as it was.
    fn read(&mut self, variables: &Variables) -> Vec<Rejected> {
        variables.read_into(self)
    }
}

/// All that is known of a setting but its value. An empty string is something that it lacks.
#[derive(Debug)]
pub struct Setting {
    /// The field's name.
    pub name: &'static str,
    pub(crate) help: &'static str,
    pub heading: &'static str,
    pub kind: Kind,
    /// What help calls the value.
    pub value: &'static str,
    pub default: &'static str,
    /// The variable by which Strimzi's operator knows it.
    pub strimzi: &'static str,
    /// One more variable, which counts last.
    pub alias: &'static str,
    pub short: char,
    pub choices: &'static [&'static str],
    pub ignore_case: bool,
    /// An empty variable is a value, and not the lack of one.
    pub empty_counts: bool,
    /// Refuses or tidies the text before its type reads it.
    pub check: fn(&str) -> Result<String, String>,
    pub(crate) parses: fn(&str) -> Result<(), String>,
}

impl Setting {
    pub(crate) const fn of<T: Value>(
        name: &'static str,
        help: &'static str,
        heading: &'static str,
    ) -> Self {
        let is_switch = matches!(T::KIND, Kind::Switch);
        Self {
            name,
            help,
            heading,
            kind: T::KIND,
            value: if is_switch { "BOOL" } else { "VALUE" },
            default: if is_switch { "false" } else { "" },
            strimzi: "",
            alias: "",
            short: ' ',
            choices: if is_switch { &["true", "false"] } else { &[] },
            ignore_case: is_switch,
            empty_counts: false,
            check: |text| Ok(text.to_owned()),
            parses: |text| T::parse(text).map(drop),
        }
    }

    pub fn help(&self) -> &'static str {
        self.help.trim()
    }

    /// Without its dashes.
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    pub fn variable(&self) -> String {
        variable(self.name)
    }

    /// Ours, then Strimzi's.
    pub fn variables(&self) -> Vec<String> {
        let names = [self.variable(), self.strimzi.into(), self.alias.into()];
        names.into_iter().filter(|name| !name.is_empty()).collect()
    }

    /// The variable that counts, and its value.
    pub(crate) fn find<T: AsRef<std::ffi::OsStr>>(
        &self,
        read: impl Fn(&str) -> Option<T>,
    ) -> Option<(String, T)> {
        self.variables().into_iter().find_map(|name| {
            let value = read(&name)?;
            (self.empty_counts || !value.as_ref().is_empty()).then_some((name, value))
        })
    }

    /// The text for its type to read.
    pub(crate) fn checked(&self, text: &str) -> Result<String, String> {
        let is_it = |choice: &&str| {
            *choice == text || (self.ignore_case && choice.eq_ignore_ascii_case(text))
        };
        if self.kind != Kind::Switch && !self.choices.is_empty() && !self.choices.iter().any(is_it)
        {
            return Err(format!("it takes one of {}", self.choices.join(", ")));
        }
        (self.check)(text)
    }

    pub(crate) fn initial<T: Value>(&self) -> T {
        T::absent().unwrap_or_else(|| T::parse(self.default).expect("a default is a valid value"))
    }
}

/// Our variable for a flag, which is named without its dashes.
pub fn variable(flag: &str) -> String {
    format!("TOPICKEEPER_{}", flag.to_uppercase().replace('-', "_"))
}

/// A setting with its place in a group.
pub struct Field<'a> {
    pub setting: &'static Setting,
    place: &'a mut dyn Place,
}

trait Place {
    fn set(&mut self, text: &str) -> Result<(), String>;
    fn reset(&mut self, setting: &Setting);
    fn get(&self) -> Option<String>;
}

impl<T: Value> Place for T {
    fn set(&mut self, text: &str) -> Result<(), String> {
        T::parse(text).map(|value| *self = value)
    }

    fn reset(&mut self, setting: &Setting) {
        *self = setting.initial();
    }

    fn get(&self) -> Option<String> {
        self.text()
    }
}

impl<'a> Field<'a> {
    pub(crate) fn new(setting: &'static Setting, value: &'a mut impl Value) -> Self {
        Self {
            setting,
            place: value,
        }
    }

    /// The error does not quote the text.
    pub fn set(&mut self, text: &str) -> Result<(), String> {
        self.place.set(&self.setting.checked(text)?)
    }

    /// Back to its default.
    pub fn reset(&mut self) {
        self.place.reset(self.setting);
    }

    /// The value as a variable would give it, also when it is a password.
    pub fn text(&self) -> Option<String> {
        self.place.get()
    }
}
