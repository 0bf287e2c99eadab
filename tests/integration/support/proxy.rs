//! A loopback HTTP server that stands before a real store, to add faults or another store's habits.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use super::server::http;

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// As sent, with any query string.
    pub(crate) target: String,
    pub(crate) path: String,
    /// Names are in lower case.
    pub(crate) headers: Vec<(String, String)>,
    /// From the URL and the form.
    pub(crate) parameters: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
}

#[derive(Debug, Clone)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
    /// Close the connection after this many bytes of the whole reply.
    pub(crate) cut_after: Option<usize>,
}

pub(crate) struct Proxy {
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Request>>>,
    is_stopping: Arc<AtomicBool>,
}

impl Proxy {
    pub(crate) fn new(answer: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
            is_stopping: Arc::default(),
        };
        let (answer, seen, is_stopping) =
            (Arc::new(answer), proxy.seen.clone(), proxy.is_stopping.clone());
        thread::spawn(move || {
            for mut stream in
                listener.incoming().flatten().take_while(|_| !is_stopping.load(Ordering::Relaxed))
            {
                let (answer, seen) = (answer.clone(), seen.clone());
                thread::spawn(move || {
                    let Some(request) = Request::read(&stream) else { return };
                    seen.lock().unwrap().push(request.clone());
                    // The program may have given up on this request.
                    let _ = stream.write_all(&answer(request).bytes());
                });
            }
        });
        proxy
    }

    /// A proxy whose `answer` can pass a request on to `upstream`.
    pub(crate) fn before(
        upstream: &str,
        answer: impl Fn(Request, &dyn Fn(&Request) -> Reply) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let forward = forward_to(upstream);
        Self::new(move |request| answer(request, &forward))
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }
}

pub(crate) fn forward_to(upstream: &str) -> impl Fn(&Request) -> Reply + use<> {
    let (upstream, client) = (upstream.to_owned(), http());
    move |request: &Request| {
        let mut outgoing =
            client.post(format!("{upstream}{}", request.path)).form(&request.parameters);
        if let Some(encodings) = request.header("accept-encoding") {
            outgoing = outgoing.header("accept-encoding", encodings);
        }
        let Ok(reply) = outgoing.send() else { return Reply::new(502, "the store is gone") };
        let encoding =
            reply.headers().get("content-encoding").map(|value| value.to_str().unwrap().to_owned());
        let headers = Vec::from_iter(encoding.map(|value| ("content-encoding".to_owned(), value)));
        Reply { headers, ..Reply::new(reply.status().as_u16(), reply.bytes().unwrap_or_default()) }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = (&mut reader)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let mut words = head.first()?.split(' ').map(str::to_owned);
        let (method, target) = (words.next()?, words.next()?);
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        let headers =
            headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let parameters = serde_urlencoded::from_str(query).ok()?;
        let mut request =
            Self { method, path: path.to_owned(), target, headers, parameters, body: Vec::new() };
        request.body.resize(request.header("content-length").map_or(Ok(0), str::parse).ok()?, 0);
        reader.read_exact(&mut request.body).ok()?;
        if request.header("content-type") == Some("application/x-www-form-urlencoded") {
            request.parameters.extend(serde_urlencoded::from_bytes::<Vec<_>>(&request.body).ok()?);
        }
        Some(request)
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// Empty if it was not sent.
    pub(crate) fn parameter(&self, name: &str) -> &str {
        self.parameters.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
    }

    /// A time in Unix seconds.
    pub(crate) fn time(&self, name: &str) -> Option<i64> {
        self.parameter(name).parse().ok()
    }

    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.parameters.retain(|(known, _)| known != name);
        self.parameters.push((name.into(), value.to_string()));
        self
    }

    pub(crate) fn uncompressed(mut self) -> Self {
        self.headers.retain(|(name, _)| name != "accept-encoding");
        self
    }
}

impl Reply {
    pub(crate) fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), cut_after: None }
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    fn bytes(self) -> Vec<u8> {
        let headers: String = self
            .headers
            .iter()
            .flat_map(|(name, value)| [name, ": ", value.as_str(), "\r\n"])
            .collect();
        let head = format!(
            "HTTP/1.1 {} -\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
            self.status,
            self.body.len()
        );
        let mut bytes = [head.into_bytes(), self.body].concat();
        bytes.truncate(self.cut_after.unwrap_or(usize::MAX));
        bytes
    }
}
