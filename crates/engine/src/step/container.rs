//! The options of the connections `docker`, `podman` and `kubectl`, as the client's command line.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use refit_host::{Container, Kubeconfig, Secret};
use refit_module::FromParam;
use refit_playbook::Keyword;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};
use serde_json::json;

use super::target::{Options, words};

/// kubectl's flag, the variables after `ansible_kubectl_`, and the environment after `K8S_AUTH_`.
const KUBECTL_FLAGS: [(&str, &[&str], &[&str]); 7] = [
    ("namespace", &["namespace"], &["NAMESPACE"]),
    ("container", &["container"], &["CONTAINER"]),
    ("context", &["context"], &["CONTEXT"]),
    ("server", &["server", "host"], &["SERVER", "HOST"]),
    ("client-certificate", &["client_cert", "cert_file"], &["CERT_FILE"]),
    ("client-key", &["client_key", "key_file"], &["KEY_FILE"]),
    ("certificate-authority", &["ca_cert", "ssl_ca_cert"], &["SSL_CA_CERT"]),
];

/// The kubeconfig's entry for a token or a password from the variables.
const KUBECTL_USER: &str = "refit-connection";

/// The variables of one client, which start with `ansible_CLIENT_`.
struct ClientOptions<'a> {
    client: &'static str,
    options: &'a Options<'a>,
}

pub fn of(client: &'static str, options: &Options<'_>) -> Result<Container, Diagnostic> {
    let own = ClientOptions { client, options };
    let container = if client == "kubectl" { own.pod() } else { own.container() }?;
    if container.name.starts_with('-') {
        let message = format!("a container's name cannot start with a dash: {}", container.name);
        return Err(Diagnostic::invalid(message));
    }
    Ok(container)
}

impl ClientOptions<'_> {
    fn container(&self) -> Result<Container, Diagnostic> {
        let config = &self.options.host.run.config;
        let is_docker = self.client == "docker";
        let (executable, extra_args) = if is_docker {
            ("docker", &config.docker_extra_args)
        } else {
            (config.podman_executable.as_str(), &config.podman_extra_args)
        };
        let name = self.name(self.place(&["host"], &[])?)?;
        let user = self.get(&["user"], &[])?.map_or_else(|| self.user(), |it| Ok(Some(it)))?;
        let folder = self.get::<String>(&["working_dir"], &[])?;
        let folder = folder.or_else(|| config.docker_working_dir.clone().filter(|_| is_docker));
        let is_privileged =
            self.get(&["privileged"], &[])?.unwrap_or(is_docker && config.docker_privileged);

        let extra_args = self.place(&["extra_args"], &[])?.or_else(|| extra_args.clone());
        let mut exec = self.exec(executable, extra_args)?;
        exec.extend(user.iter().map(|user| format!("--user={user}")));
        exec.extend(folder.map(|folder| format!("--workdir={folder}")));
        exec.extend(is_privileged.then(|| "--privileged".to_owned()));
        exec.push(name.clone());

        let env = self.environment("extra_env")?;
        if let Some((name, _)) = env.iter().find(|(name, _)| !is_shell_name(name)) {
            let variable = format!("ansible_{}_extra_env", self.client);
            return Err(Diagnostic::invalid(format!("`{variable}` has the bad name `{name}`")));
        }
        Ok(Container {
            client: self.client,
            name,
            user,
            exec,
            client_env: Vec::new(),
            env,
            kubeconfigs: Vec::new(),
            connect_timeout: self.timeout(config.docker_timeout.filter(|_| is_docker))?,
        })
    }

    fn pod(&self) -> Result<Container, Diagnostic> {
        let name = self.name(self.place(&["pod"], &["POD"])?)?;
        let mut exec = self.exec("kubectl", self.place(&["extra_args"], &["EXTRA_ARGS"])?)?;
        for (flag, variables, environment) in KUBECTL_FLAGS {
            exec.extend(self.place(variables, environment)?.map(|it| format!("--{flag}={it}")));
        }
        let verifies = self.get::<bool>(&["validate_certs", "verify_ssl"], &["VERIFY_SSL"])?;
        exec.extend(verifies.map(|verifies| format!("--insecure-skip-tls-verify={}", !verifies)));

        let client_env = self.environment("local_env_vars")?;
        let mut kubeconfigs: Vec<_> = self.kubeconfig()?.into_iter().collect();
        if let Some(login) = self.login()? {
            if kubeconfigs.is_empty() {
                kubeconfigs = usual_kubeconfigs(&client_env);
            }
            // kubectl saves what it changes in the first file, so this one comes last.
            kubeconfigs.push(login);
            exec.push(format!("--user={KUBECTL_USER}"));
        }
        exec.extend([name.clone(), "--".to_owned()]);
        Ok(Container {
            client: self.client,
            name,
            // kubectl cannot choose the account. As in Ansible, this only spares a `become` to it.
            user: self.user()?,
            exec,
            client_env,
            env: Vec::new(),
            kubeconfigs,
            connect_timeout: self.timeout(None)?,
        })
    }

    fn kubeconfig(&self) -> Result<Option<Kubeconfig>, Diagnostic> {
        let (names, environment) = (["config", "kubeconfig"], ["KUBECONFIG"]);
        let given = self.get::<Value>(&names, &environment)?;
        // A dict is no `place`, since the login in it may be renewed before a resume.
        if let Some(config) = given.as_ref().and_then(Value::as_map) {
            self.options.host.run.secrets().learn_variables(config);
            let text = serde_json::to_string(&given)
                .map_err(|error| Diagnostic::invalid(format!("the kubeconfig: {error}")))?;
            return Ok(Some(Kubeconfig::Text(Secret(text))));
        }
        let Some(path) = self.place(&names, &environment)? else { return Ok(None) };
        // Without the file, kubectl would go on with another cluster.
        let path = PathBuf::from(path);
        match path.metadata() {
            Ok(_) => Ok(Some(Kubeconfig::File(path))),
            Err(error) => {
                Err(Diagnostic::invalid(format!("the kubeconfig {}: {error}", path.display())))
            }
        }
    }

    /// A kubeconfig with the token or the password, which must not be on a command line.
    fn login(&self) -> Result<Option<Kubeconfig>, Diagnostic> {
        let token = self.get::<String>(&["api_key", "token"], &["API_KEY", "TOKEN"])?;
        let username = self.get::<String>(&["user", "username"], &["USERNAME"])?;
        let password = self.get::<String>(&["password"], &["PASSWORD"])?;
        if token.is_none() && username.is_none() && password.is_none() {
            return Ok(None);
        }
        token.iter().chain(&password).for_each(|it| self.options.host.run.sink().learn_secret(it));
        let user = json!({"token": token, "username": username, "password": password});
        let users = [json!({"name": KUBECTL_USER, "user": user})];
        let config = json!({"apiVersion": "v1", "kind": "Config", "users": users});
        Ok(Some(Kubeconfig::Text(Secret(config.to_string()))))
    }

    fn exec(&self, usual: &str, extra_args: Option<String>) -> Result<Vec<String>, Diagnostic> {
        let mut exec = vec![self.get(&["executable"], &[])?.unwrap_or_else(|| usual.to_owned())];
        let variable = format!("ansible_{}_extra_args", self.client);
        exec.extend(words(&variable, extra_args)?.unwrap_or_default());
        exec.extend(["exec", "-i"].map(str::to_owned));
        Ok(exec)
    }

    fn name(&self, own: Option<String>) -> Result<String, Diagnostic> {
        let address = || self.options.variable(&["ansible_host", "ansible_ssh_host"]);
        let name = own.map_or_else(address, |name| Ok(Some(name)))?;
        let host = self.options.host.host.as_ref();
        Ok(name.or_else(|| host.map(|host| host.name.to_string())).unwrap_or_default())
    }

    fn user(&self) -> Result<Option<String>, Diagnostic> {
        let user =
            self.options.option(&["ansible_user", "ansible_ssh_user"], Keyword::RemoteUser)?;
        let user = user.or_else(|| self.options.host.run.config.remote_user.clone());
        Ok(user.filter(|user: &String| !user.is_empty()))
    }

    fn timeout(&self, setting: Option<u32>) -> Result<Duration, Diagnostic> {
        let seconds = setting.unwrap_or(self.options.host.run.config.timeout);
        Ok(self.get(&["timeout"], &[])?.unwrap_or(Duration::from_secs(seconds.into())))
    }

    fn environment(&self, name: &str) -> Result<Vec<(String, Secret)>, Diagnostic> {
        let given = self.get::<Map>(&[name], &[])?.unwrap_or_default();
        self.options.host.run.secrets().learn_variables(&given);
        Ok(given
            .iter()
            .map(|(name, value)| (name.to_string(), Secret(value.to_string())))
            .collect())
    }

    /// An option that says where the task runs. If it changes before a resume, the saved result is
    /// about another container.
    fn place(&self, names: &[&str], environment: &[&str]) -> Result<Option<String>, Diagnostic> {
        if let Some(reads) = &self.options.host.reads {
            names.iter().for_each(|name| reads.variable(&self.variable(name)));
        }
        self.get(names, environment)
    }

    /// The first of the variables that is set, or else of the environment. Empty text sets nothing.
    fn get<T: FromParam>(
        &self,
        names: &[&str],
        environment: &[&str],
    ) -> Result<Option<T>, Diagnostic> {
        let Options { host, of_host, .. } = self.options;
        let variables = names.iter().map(|name| self.variable(name));
        let variables = variables.map(|name| (host.defined(&name), name));
        let environment = environment.iter().map(|name| format!("K8S_AUTH_{name}"));
        let environment = environment.map(|name| (env::var(&name).ok().map(Value::from), name));
        for (written, name) in variables.chain(environment) {
            let value = of_host.read::<Value>(&name, written.as_ref())?;
            if let Some(value) = value.filter(|value| value.as_str() != Some("")) {
                let refusal = || Diagnostic::invalid(format!("`{name}` must be {}", T::KIND));
                return T::from_param(&value).map(Some).ok_or_else(refusal);
            }
        }
        Ok(None)
    }

    fn variable(&self, name: &str) -> String {
        format!("ansible_{}_{name}", self.client)
    }
}

/// Those that kubectl reads when it is given none.
fn usual_kubeconfigs(client_env: &[(String, Secret)]) -> Vec<Kubeconfig> {
    let variable = |wanted: &str| {
        let own = client_env.iter().find(|(name, _)| name == wanted);
        let value = own.map(|(_, value)| value.0.clone().into()).or_else(|| env::var_os(wanted));
        value.filter(|value| !value.is_empty())
    };
    let paths: Vec<_> = match variable("KUBECONFIG") {
        Some(list) => env::split_paths(&list).collect(),
        None => variable("HOME")
            .map(|home| PathBuf::from(home).join(".kube/config"))
            .into_iter()
            .collect(),
    };
    paths.into_iter().map(Kubeconfig::File).collect()
}

fn is_shell_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
