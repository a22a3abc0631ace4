use refit_config::vault::{Password, Vault, encrypt, is_encrypted};

/// The password of the seeds, and the text that they hold.
const PASSWORD: &[u8] = b"fuzz";
const SEALED: &[u8] = b"answer: 42\n";

/// Changed vault text opens to what was sealed or not at all. Any other input makes a round trip.
pub fn vault(input: &[u8]) {
    let password = Password { id: "default".into(), secret: PASSWORD.to_vec() };
    let vault = Vault::new(vec![password.clone()], false);
    if let Ok(plain) = vault.decrypt(input) {
        assert_eq!(plain, SEALED);
    } else if !is_encrypted(input) {
        let text = encrypt(input, &password, Some(b"salt")).unwrap();
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(vault.decrypt(windows.as_bytes()).unwrap(), input);
    }
}
