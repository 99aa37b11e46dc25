//! `server.py` over HTTPS, under an authority that the host is told to trust.

use crate::fixture::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

pub const TOKEN: &str = "token-of-the-test";

pub struct Api {
    address: String,
    _server: Service,
}

impl Api {
    /// The fixture gains `API_URL` and `API_TOKEN`, and the same for OpenAI's client.
    pub fn start(home: Fixture) -> (Fixture, Self) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
        authority.distinguished_name.push(DnType::CommonName, "a test authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let mut server = CertificateParams::new(["localhost".into(), "127.0.0.1".into()]).unwrap();
        server.use_authority_key_identifier_extension = true;
        let home = home
            .file("../home/ca.pem", authority.pem())
            .file("../server/own.pem", server.signed_by(&key, &authority).unwrap().pem())
            .file("../server/key.pem", key.serialize_pem())
            .config("ca_file = 'ca.pem'")
            .env("API_TOKEN", TOKEN);

        let mut python = home.process("python3");
        python.arg(root().join("tests/native/server.py")).args(["own.pem", "key.pem"]);
        python.current_dir(home.path("../server")).stderr(Stdio::null());
        let mut server = Service(python.spawn().expect("python3 is needed"));
        let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = format!("localhost:{port}");
        let home = home
            .env("API_URL", &format!("https://{address}"))
            .env("OPENAI_BASE_URL", &format!("https://{address}/v1"))
            .env("OPENAI_API_KEY", TOKEN);
        (home, Self { address, _server: server })
    }

    /// All that a script needs in order to use it.
    pub fn allowed_in<'a>(&self, command: Invocation<'a>) -> Invocation<'a> {
        let host = format!("web:{}", self.address);
        let token = format!("secret:API_TOKEN@{}", self.address);
        let key = format!("secret:OPENAI_API_KEY@{}", self.address);
        super::allowing(
            command,
            &["bash:web", &host, &token, &key, "env:API_URL", "env:OPENAI_BASE_URL"],
        )
    }
}
