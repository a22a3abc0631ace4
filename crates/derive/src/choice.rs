use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

use crate::Options;

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Enum(data) = &input.data else {
        return Err(Error::new_spanned(input, "a choice is an enum"));
    };
    let (mut variants, mut names, mut aliases) = (Vec::new(), Vec::new(), Vec::new());
    for variant in &data.variants {
        let options = Options::read(&variant.attrs)?;
        variants.push(&variant.ident);
        names.push(options.name.unwrap_or_else(|| snake_case(&variant.ident.to_string())));
        aliases.push(options.aliases);
    }
    let name = &input.ident;
    Ok(quote! {
        impl #name {
            pub fn as_str(&self) -> &'static str {
                match self { #(Self::#variants => #names,)* }
            }
        }

        impl ::refit_module::FromParam for #name {
            const KIND: ::refit_module::ParamKind = ::refit_module::ParamKind::Choice(&[#(#names),*]);

            fn from_param(value: &::refit_value::Value) -> Option<Self> {
                ::refit_module::spellings(value).iter().find_map(|text| match text.as_str() {
                    #(#names #(| #aliases)* => Some(Self::#variants),)*
                    _ => None,
                })
            }
        }
    })
}

fn snake_case(name: &str) -> String {
    let mut out = String::new();
    for c in name.chars() {
        if c.is_uppercase() && !out.is_empty() {
            out.push('_');
        }
        out.extend(c.to_lowercase());
    }
    out
}
