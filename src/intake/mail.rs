//! A mail's sender, subject and text.

use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{MessageParser, MimeHeaders};

use crate::model::digest;

/// What a person may type above a mail. Any other header takes a mail program's.
const TYPED: [&str; 6] = ["from", "to", "cc", "date", "sent", "subject"];
const OF_PROGRAMS: [&str; 5] = [
    "message-id",
    "mime-version",
    "content-type",
    "received",
    "return-path",
];

pub struct Mail {
    pub sender: String,
    pub subject: String,
    /// With the attachments that are text.
    pub body: String,
    /// The name and digest of each other attachment.
    pub attachments: Vec<[String; 2]>,
}

/// The mails of a mailbox file. Any other file is one part.
pub fn split(bytes: Vec<u8>) -> Vec<Vec<u8>> {
    let is_mailbox = bytes.starts_with(b"From ") && read(&bytes).is_some();
    let mails = MessageIterator::new(&bytes[..])
        .flatten()
        .map(|mail| mail.unwrap_contents());
    if is_mailbox {
        mails.collect()
    } else {
        vec![bytes]
    }
}

/// Whether all before the first empty line is a mail's head, and none of it is the report.
fn has_head(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let head = text.lines().take_while(|line| !line.is_empty());
    let fields = head.filter(|line| !line.starts_with([' ', '\t']) && !line.starts_with("From "));
    let names: Vec<String> = fields
        .map(|line| line.split(':').next().unwrap_or(line).to_lowercase())
        .collect();
    let is_among = |known: &[&str], name: &String| known.contains(&name.as_str());
    names.iter().all(|name| !name.contains(' '))
        && (names.iter().any(|name| is_among(&OF_PROGRAMS, name))
            || names.iter().all(|name| is_among(&TYPED, name)))
}

/// None if it is no mail.
pub fn read(bytes: &[u8]) -> Option<Mail> {
    let message = MessageParser::default()
        .parse(bytes)
        .filter(|_| has_head(bytes))?;
    let sender = message.from()?.first()?.address()?.to_owned();
    let bodies = (0..message.text_body_count()).filter_map(|at| message.body_text(at));
    let (mut body, mut attachments) = (bodies.collect::<Vec<_>>().join("\n"), Vec::new());
    for part in message.attachments() {
        let name = part.attachment_name().unwrap_or("without a name");
        match part
            .text_contents()
            .filter(|text| (part.is_text() || name.ends_with(".log")) && !text.contains('\0'))
        {
            Some(text) => body += &format!("\n\nAttachment {name}:\n{text}"),
            None => attachments.push([
                name.into(),
                digest(&[&String::from_utf8_lossy(part.contents())]),
            ]),
        }
    }
    Some(Mail {
        sender,
        subject: message.subject().unwrap_or_default().into(),
        body,
        attachments,
    })
}
