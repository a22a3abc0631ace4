//! Derives that turn a struct into a module's parameters. See `refit_module::Params`.

mod choice;
mod params;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Reads a struct's fields from a task's arguments, and describes them from their doc comments.
///
/// On a field, `#[param(...)]` takes `name = "x"`, `alias = "x"` (repeatable), `default = VALUE`,
/// `required`, `secret`, `flatten` (another `Params` struct) and `rest` (a `Map` of all others).
/// On the struct, `#[param(lacks = "x y=false")]` lists parameters that are left to Ansible's own
/// module, each with its default if it has one.
#[proc_macro_derive(Params, attributes(param))]
pub fn derive_params(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    params::expand(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Reads an enum from the snake-case name of a variant, and gives that name back with `as_str`.
///
/// On a variant, `#[param(...)]` takes `name = "x"` and `alias = "x"` (repeatable).
#[proc_macro_derive(Choice, attributes(param))]
pub fn derive_choice(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    choice::expand(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// What `#[param(...)]` and the doc comment say about a struct, a field or a variant.
#[derive(Default)]
struct Options {
    doc: String,
    name: Option<String>,
    aliases: Vec<String>,
    lacked: Vec<String>,
    default: Option<syn::Expr>,
    required: bool,
    secret: bool,
    flatten: bool,
    rest: bool,
}

impl Options {
    fn read(attributes: &[syn::Attribute]) -> syn::Result<Self> {
        let mut options = Self::default();
        for attribute in attributes {
            if attribute.path().is_ident("doc") {
                options.add_doc_line(&attribute.meta.require_name_value()?.value);
            } else if attribute.path().is_ident("param") {
                attribute.parse_nested_meta(|option| options.add(&option))?;
            }
        }
        options.doc = options.doc.trim().to_owned();
        Ok(options)
    }

    fn add_doc_line(&mut self, line: &syn::Expr) {
        if let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(line), .. }) = line {
            self.doc.push_str(line.value().trim());
            self.doc.push('\n');
        }
    }

    fn add(&mut self, option: &syn::meta::ParseNestedMeta<'_>) -> syn::Result<()> {
        let text = || Ok::<_, syn::Error>(option.value()?.parse::<syn::LitStr>()?.value());
        match option.path.require_ident()?.to_string().as_str() {
            "name" => self.name = Some(text()?),
            "alias" => self.aliases.push(text()?),
            "lacks" => self.lacked.extend(text()?.split_whitespace().map(str::to_owned)),
            "default" => self.default = Some(option.value()?.parse()?),
            "required" => self.required = true,
            "secret" => self.secret = true,
            "flatten" => self.flatten = true,
            "rest" => self.rest = true,
            _ => return Err(option.error("unknown option")),
        }
        Ok(())
    }
}
