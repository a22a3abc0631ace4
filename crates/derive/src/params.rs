use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Field, Result};

use crate::Options;

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(input, "parameters are a struct"));
    };
    let Options { doc, lacked, .. } = Options::read(&input.attrs)?;
    let fields = data.fields.iter().map(expand_field).collect::<Result<Vec<_>>>()?;
    let (descriptions, readers): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    let name = &input.ident;
    Ok(quote! {
        impl ::refit_module::Params for #name {
            fn signature() -> ::refit_module::Signature {
                ::refit_module::Signature::new(#doc, &[#(#lacked),*]) #(#descriptions)*
            }

            fn read(
                _arguments: &mut ::refit_value::Map,
            ) -> ::std::result::Result<Self, ::refit_module::ParamError> {
                Ok(Self { #(#readers,)* })
            }
        }
    })
}

/// The call that adds the field to a signature, and the initialiser that reads it.
fn expand_field(field: &Field) -> Result<(TokenStream, TokenStream)> {
    let ident = field.ident.as_ref().ok_or_else(|| Error::new_spanned(field, "name the field"))?;
    let ty = &field.ty;
    let options = Options::read(&field.attrs)?;
    if options.flatten {
        let params = quote!(<#ty as ::refit_module::Params>);
        return Ok((
            quote!(.include(#params::signature())),
            quote!(#ident: #params::read(_arguments)?),
        ));
    }
    if options.rest {
        return Ok((quote!(.open()), quote!(#ident: ::std::mem::take(_arguments))));
    }
    let Options { doc, aliases, required, secret, .. } = &options;
    let name = options.name.clone().unwrap_or_else(|| ident.unraw().to_string());
    let default = options
        .default
        .as_ref()
        .map_or(quote!(None), |default| quote!(Some(::refit_value::Value::from(#default))));
    Ok((
        quote!(.param::<#ty>(#name, &[#(#aliases),*], #doc, #default, #required, #secret)),
        quote!(#ident: ::refit_module::take_param(_arguments, #name)?),
    ))
}
