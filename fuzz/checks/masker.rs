use base64::prelude::{BASE64_STANDARD, Engine};
use refit_event::secret::looks::is_weak;
use refit_record::mask::{Secrets, StreamMask};

/// No secret survives, plain or in JSON or base64, however the output is cut into pieces.
///
/// The input is the size of the pieces, then two secrets and the text around them, parted by commas.
pub fn masker(input: &[u8]) {
    let [size, rest @ ..] = input else { return };
    let text = String::from_utf8_lossy(rest);
    let noise = text.splitn(3, ',').nth(2).unwrap_or_default();
    let secrets = Secrets::default();
    let mut spellings = Vec::new();
    for secret in text.split(',').take(2) {
        if !secrets.learn(vec![secret.into()]).unwrap().is_empty() {
            let bare = secret.trim();
            let json = serde_json::to_string(bare).unwrap();
            let in_json = &json[1..json.len() - 1];
            spellings.extend([bare.into(), in_json.into(), BASE64_STANDARD.encode(bare)]);
        }
    }
    let output = format!("{noise}{}{noise}", spellings.join(noise));

    // The mask itself could complete a secret that has a star, and a weak one counts only as a word.
    spellings.retain(|spelling| !spelling.contains('*') && !is_weak(spelling));

    let masker = secrets.masker();
    let mut stream = StreamMask::default();
    let mut streamed = Vec::new();
    for piece in output.as_bytes().chunks(usize::from(*size) + 1) {
        stream.feed(piece);
        streamed.extend(stream.release(&masker));
    }
    stream.end();
    streamed.extend(stream.release(&masker));
    for masked in [masker.bytes(output.as_bytes()), streamed] {
        for spelling in &spellings {
            let survives = masked.windows(spelling.len()).any(|it| it == spelling.as_bytes());
            assert!(!survives, "{spelling:?} is in {:?}", String::from_utf8_lossy(&masked));
        }
        assert!(masked.contains(&b'*') || masked == output.as_bytes());
    }
}
