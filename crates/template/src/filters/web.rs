//! HTML and URLs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use refit_value::Class;

use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;
use crate::plugins::Table;
use crate::python::dicts;
use crate::python::markup::{escape, escape_again};
use crate::python::strings::convert;
use crate::python::url::Url;
use crate::regex::{self, Flags};

pub const FILTERS: Table = &[
    ("escape", |call| Ok(escape(&call.only()?.string()?).into())),
    ("e", |call| Ok(escape(&call.only()?.string()?).into())),
    ("forceescape", |call| convert(call, escape_again)),
    ("safe", |call| Ok(call.only()?.string()?.of_class(Class::Markup).into())),
    ("striptags", strip_tags),
    ("xmlattr", xml_attributes),
    ("urlize", link_urls),
    ("urlencode", url_encode),
    ("urldecode", |call| {
        convert(call, |text| {
            percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
        })
    }),
    ("urlsplit", url_split),
];

fn strip_tags(call: Call<'_>) -> Result<Object> {
    let tags = regex::compile("(?s)<!--.*?-->|<.*?>", Flags::NONE)?;
    let (text, _) = tags.sub("", &call.only()?.string()?, 0)?;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    Ok(html_escape::decode_html_entities(&text).into_owned().into())
}

fn xml_attributes(call: Call<'_>) -> Result<Object> {
    let [attributes, space_first] = call.bind(["d", "autospace"])?;
    let mut parts = Vec::new();
    for (key, value) in attributes.entries()? {
        if value.is_defined()? && !matches!(value, Object::None) {
            let value = escape(&value.string(attributes.cx)?);
            parts.push(format!(" {}=\"{value}\"", escape_again(&key.to_string())));
        }
    }
    let text = parts.concat();
    Ok(if space_first.flag_or(true)? { &text } else { text.trim_start() }.into())
}

fn link_urls(call: Call<'_>) -> Result<Object> {
    const LINK: &str =
        r"(?<![^\s(])(?:(https?://|www\.)\S+?|[\w.+-]+@\w[\w.-]*\.\w+)(?=[.,)]*(?:\s|\Z))";
    let text = escape(&call.only()?.string()?);
    let linked = regex::compile(LINK, Flags::NONE)?.replace_with(&text, |found| {
        let (scheme, relation) = match found.group(1) {
            Some("www.") => ("https://", " rel=\"noopener\""),
            Some(_) => ("", " rel=\"noopener\""),
            None => ("mailto:", ""),
        };
        Some(format!("<a href=\"{scheme}{0}\"{relation}>{0}</a>", found.group(0)?))
    });
    Ok(linked?.into())
}

fn url_encode(call: Call<'_>) -> Result<Object> {
    const IN_QUERY: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
    const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
    let value = call.only()?;
    let pairs = match value.object()?.preferring_text(value.cx) {
        Object::Dict(dict) => dict.entries(value.cx).into_iter().map(dicts::pair).collect(),
        Object::List(list) => list.items(value.cx),
        _ => return Ok(utf8_percent_encode(&value.string()?, IN_PATH).to_string().into()),
    };
    let encode = |part: &Object| -> Result<String> {
        Ok(utf8_percent_encode(&part.string(value.cx)?, IN_QUERY).to_string().replace("%20", "+"))
    };
    let parameters = pairs.iter().map(|pair| match &pair.items(value.cx)?[..] {
        [key, value] => Ok(format!("{}={}", encode(key)?, encode(value)?)),
        _ => Err(invalid!("a list must hold pairs")),
    });
    Ok(parameters.collect::<Result<Vec<_>>>()?.join("&").into())
}

fn url_split(call: Call<'_>) -> Result<Object> {
    let [text, wanted] = call.bind(["value", "query"])?;
    let text = text.text()?;
    let url = Url::split(text.trim_start());
    let ((user, password), (host, port)) = (url.user_and_password(), url.host_and_port());
    let port = (!port.is_empty()).then(|| port.parse::<u16>()).transpose();
    let parts = refit_value::map! {
        "fragment" => url.fragment,
        "hostname" => (!host.is_empty()).then(|| host.to_lowercase()),
        "netloc" => url.netloc,
        "password" => password,
        "path" => url.path,
        "port" => port.map_err(|_| invalid!("the port is not a number up to 65535"))?,
        "query" => url.query,
        "scheme" => url.scheme,
        "username" => user,
    };
    match wanted.optional().map(Argument::text).transpose()?.filter(|name| !name.is_empty()) {
        Some(name) => (parts.get(name.as_str()).cloned().map(Object::from))
            .ok_or_else(|| invalid!("unknown URL component '{name}'")),
        None => Ok(parts.into()),
    }
}
