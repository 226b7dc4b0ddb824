//! How the model's values are written in an intent.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Switchable;
use crate::host::{DcbxOwner, DcqcnParameter, LinkLayer, RateCap, RoceVersion, Scheduling, Trust};
use crate::text::nearest;

macro_rules! spelt {
    ($name:ident { $($variant:ident: $text:literal),+ }) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(match self { $(Self::$variant => $text),+ })
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let words = Word { expected: concat!("one of" $(, " \"", $text, "\"")+) };
                let word = deserializer.deserialize_any(words)?;
                match word.to_lowercase().as_str() {
                    $($text => Ok(Self::$variant),)+
                    _ => Err(de::Error::unknown_variant(&word, &[$($text),+])),
                }
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "enum": [$($text),+] })
            }
        }
    };
}

spelt!(Trust { Dscp: "dscp", Pcp: "pcp" });
spelt!(DcbxOwner { Host: "host", Firmware: "firmware" });
spelt!(Scheduling { Strict: "strict", CreditBased: "cbs", Ets: "ets", Vendor: "vendor" });
spelt!(RoceVersion { V2: "v2", V1: "v1" });
spelt!(LinkLayer { Ethernet: "ethernet", InfiniBand: "infiniband" });

/// Takes a string or a whole number as text.
struct Word {
    expected: &'static str,
}

impl de::Visitor<'_> for Word {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

fn value_or<'de, T, D>(none: &'static str, deserializer: D) -> Result<Option<T>, D::Error>
where
    T: FromStr<Err: Display>,
    D: Deserializer<'de>,
{
    let word = deserializer.deserialize_any(Word { expected: "a number or a string" })?;
    let refuse = |error| de::Error::custom(format!("{error}, nor \"{none}\""));
    if word == none { Ok(None) } else { word.parse().map(Some).map_err(refuse) }
}

impl<T: Serialize> Serialize for Switchable<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(value) => value.serialize(serializer),
            None => serializer.serialize_str("off"),
        }
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Switchable<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        value_or("off", deserializer).map(Self)
    }
}

impl<T: JsonSchema> JsonSchema for Switchable<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}OrOff", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), { "const": "off" }] })
    }
}

impl Serialize for RateCap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&crate::settings::Value::show(self))
    }
}

impl<'de> Deserialize<'de> for RateCap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        value_or("unlimited", deserializer).map(Self)
    }
}

impl JsonSchema for RateCap {
    fn schema_name() -> Cow<'static, str> {
        "RateCap".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "description": "a rate such as 100G, or unlimited" })
    }
}

impl Serialize for DcqcnParameter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for DcqcnParameter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::from_name(&name).ok_or_else(|| {
            let best = nearest(&name, Self::ALL.iter().map(|parameter| parameter.name())).unwrap_or_default();
            de::Error::custom(format!("unknown DCQCN parameter `{name}`; did you mean `{best}`?"))
        })
    }
}

pub(super) fn parameters_schema(_: &mut SchemaGenerator) -> Schema {
    let mut properties = Schema::default();
    for parameter in DcqcnParameter::ALL {
        let range = parameter.range();
        let schema = json_schema!({ "type": "integer", "minimum": range.start(), "maximum": range.end() });
        for name in [parameter.name(), parameter.debugfs_name()] {
            properties.insert(name.to_owned(), schema.clone().into());
        }
    }
    json_schema!({ "type": "object", "properties": properties, "additionalProperties": false })
}

/// Reads `26` as `[26]`.
pub(super) fn one_or_many<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_any(OneOrMany(PhantomData))
}

pub(super) struct OneOrMany<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for OneOrMany<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one value or a list")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
        Self::one(text)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Vec<T>, E> {
        Self::one(number)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Vec<T>, E> {
        Self::one(number)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }
}

impl<'de, T: Deserialize<'de>> OneOrMany<T> {
    fn one<E: de::Error>(item: impl IntoDeserializer<'de, E>) -> Result<Vec<T>, E> {
        T::deserialize(item.into_deserializer()).map(|one| vec![one])
    }
}

impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMany{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<Vec<T>>()] })
    }
}

/// A network, or one address without its prefix length.
pub(super) mod network {
    use std::net::IpAddr;

    use ipnet::IpNet;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn parse(text: &str) -> Result<IpNet, String> {
        let network = text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
        network
            .map(|network| network.trunc())
            .ok_or_else(|| format!("`{text}` is not an address or a network"))
    }

    pub fn spell(network: IpNet) -> String {
        if network.prefix_len() == network.max_prefix_len() {
            network.addr().to_string()
        } else {
            network.to_string()
        }
    }

    pub fn serialize<S: Serializer>(network: &Option<IpNet>, serializer: S) -> Result<S::Ok, S::Error> {
        network.map(spell).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<IpNet>, D::Error> {
        parse(&String::deserialize(deserializer)?).map(Some).map_err(de::Error::custom)
    }
}
