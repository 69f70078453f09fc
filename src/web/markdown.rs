//! Markdown as a tree that the page makes elements from. Raw HTML stays text, a link has a safe
//! scheme or none, and an image is only a link.

use pulldown_cmark::{Event, Options, Parser, Tag, TextMergeStream};
use serde::Serialize;

use crate::model::ids;

/// Anything nested more deeply joins what holds it.
const DEEPEST: usize = 24;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Bead { bead: String },
    Element(Element),
}

#[derive(Serialize)]
pub struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    /// The first number of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<Node>,
}

fn element(tag: &'static str, children: Vec<Node>) -> Element {
    Element {
        tag,
        href: None,
        start: None,
        children,
    }
}

fn link(address: &str, children: Vec<Node>) -> Element {
    let is_safe = ["http://", "https://", "mailto:"].iter().any(|scheme| {
        address
            .get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    });
    Element {
        href: is_safe.then(|| address.to_owned()),
        ..element(if is_safe { "a" } else { "span" }, children)
    }
}

fn opened_by(tag: &Tag<'_>, is_in_head: bool) -> Element {
    let name = match tag {
        Tag::Link { dest_url, .. } => return link(dest_url, Vec::new()),
        Tag::Image { dest_url, .. } => return link(dest_url, vec![Node::Text("Image: ".into())]),
        Tag::List(start @ Some(_)) => {
            return Element {
                start: *start,
                ..element("ol", Vec::new())
            };
        }
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph | Tag::HtmlBlock => "p",
        // The page's own headings are above these.
        Tag::Heading { level, .. } => ["h4", "h4", "h5"].get(*level as usize - 1).unwrap_or(&"h6"),
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell if is_in_head => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    element(name, Vec::new())
}

/// Plain text, with its web addresses and the ids of beads made links.
fn linked(text: &str, is_bead: &dyn Fn(&str) -> bool) -> Vec<Node> {
    let (mut nodes, mut plain) = (Vec::new(), String::new());
    let mut put = |before: &str, node: Option<Node>| {
        plain += before;
        if node.is_some() && !plain.is_empty() {
            nodes.push(Node::Text(std::mem::take(&mut plain)));
        }
        nodes.extend(node);
    };
    for mut word in text.split_inclusive(char::is_whitespace) {
        if let Some(at) = word.find("https://").or(word.find("http://")) {
            let closers = if word[at..].contains('(') {
                ".,;:!?]>\"'"
            } else {
                ".,;:!?]>\"')"
            };
            let address = word[at..].trim_end_matches(|letter: char| {
                letter.is_whitespace() || closers.contains(letter)
            });
            put(
                &word[..at],
                Some(Node::Element(link(
                    address,
                    vec![Node::Text(address.into())],
                ))),
            );
            word = &word[at + address.len()..];
        }
        for id in ids::mentioned(word).filter(|id| is_bead(id)) {
            let (before, after) = word.split_once(id).unwrap_or_default();
            put(before, Some(Node::Bead { bead: id.into() }));
            word = after;
        }
        put(word, None);
    }
    nodes.extend((!plain.is_empty()).then_some(Node::Text(plain)));
    nodes
}

pub fn render(text: &str, is_bead: &dyn Fn(&str) -> bool) -> Vec<Node> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut open, mut skipped, mut is_in_head) = (vec![element("div", Vec::new())], 0, false);
    for event in TextMergeStream::new(Parser::new_ext(text, options)) {
        let is_verbatim = open
            .iter()
            .any(|element| ["a", "pre"].contains(&element.tag));
        let words = |text: &str| {
            if is_verbatim {
                vec![Node::Text(text.into())]
            } else {
                linked(text, is_bead)
            }
        };
        let nodes = match event {
            Event::Start(_) if open.len() > DEEPEST => {
                skipped += 1;
                continue;
            }
            Event::End(_) if skipped > 0 => {
                skipped -= 1;
                continue;
            }
            Event::Start(tag) => {
                is_in_head = tag == Tag::TableHead || (is_in_head && tag != Tag::TableRow);
                open.push(opened_by(&tag, is_in_head));
                continue;
            }
            Event::End(_) => open.pop().map(Node::Element).into_iter().collect(),
            Event::Text(text) => words(&text),
            Event::Code(text) => vec![Node::Element(element("code", words(&text)))],
            Event::Html(text) | Event::InlineHtml(text) => vec![Node::Text(text.to_string())],
            // People and agents mean a line to end where they end it.
            Event::SoftBreak | Event::HardBreak => vec![Node::Element(element("br", Vec::new()))],
            Event::Rule => vec![Node::Element(element("hr", Vec::new()))],
            Event::TaskListMarker(is_done) => {
                vec![Node::Text(if is_done { "☑ " } else { "☐ " }.into())]
            }
            _ => Vec::new(),
        };
        if let Some(parent) = open.last_mut() {
            parent.children.extend(nodes);
        }
    }
    open.into_iter()
        .next()
        .map(|root| root.children)
        .unwrap_or_default()
}
