//! Telling coding agents about the tracker, in each one's own files. We own one marked block or
//! some JSON entries in each.

mod instructions;
mod json_entry;
mod leftovers;
mod parts;
mod targets;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use instructions::TEXT as INSTRUCTIONS;
use instructions::{MARKDOWN, Surroundings};
pub use leftovers::all_leftovers;
use parts::Part;
use targets::CODEX_RULES;
pub use targets::{TARGETS, Target};

use crate::external::files;
use crate::model::{Code, Hint};

/// Codex reads no more of AGENTS.md than this.
const CODEX_READS: usize = 32 * 1024;

#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// The top of a working tree.
    Project(&'a Path),
    /// The user's own settings, for every project.
    Home,
}

impl Place<'_> {
    /// The folder that holds a host's files, and the path of one of them.
    fn locate(self, name: &str) -> Option<(PathBuf, PathBuf)> {
        let joined = |base: PathBuf, name: &str| Some((base.clone(), base.join(name)));
        if let Place::Project(top) = self {
            return joined(top.to_owned(), name);
        }
        let (folder, inside) = name.split_once('/')?;
        let (variable, below_it) = match folder {
            ".claude" => (Some("CLAUDE_CONFIG_DIR"), inside),
            ".codex" => (Some("CODEX_HOME"), inside),
            ".github" => (Some("COPILOT_HOME"), inside),
            ".gemini" => (Some("GEMINI_CLI_HOME"), name),
            _ => (None, name),
        };
        match variable
            .and_then(std::env::var_os)
            .filter(|value| !value.is_empty())
        {
            Some(base) => joined(base.into(), below_it),
            None => joined(
                std::env::home_dir()?,
                &name.replacen(".github/", ".copilot/", 1),
            ),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub remove: bool,
    pub stop_gate: bool,
    /// Take out what bd put into the same files.
    pub replace_bd: bool,
    /// Only what a target cannot do without.
    pub essentials: bool,
    /// As if none of the files were there yet.
    pub from_nothing: bool,
}

/// A file before and after. None is no file.
pub struct Rewrite {
    /// The folders below this one go with the last file in them.
    base: PathBuf,
    pub path: PathBuf,
    pub old: Option<String>,
    pub new: Option<String>,
    /// Why a part that the target can do without was left out.
    pub warning: Option<String>,
}

impl Target {
    /// What each of the target's files would become.
    pub fn rewrites(&self, place: Place<'_>, options: Options) -> Result<Vec<Rewrite>> {
        let top = match place {
            Place::Project(top) => Some(top),
            Place::Home => None,
        };
        let around = Surroundings {
            target: self,
            top: top.filter(|_| !options.from_nothing),
            is_lenient: options.essentials,
        };
        let mut parts = self.parts.to_vec();
        parts.retain(|(_, part)| {
            (!part.is_stop_gate() || options.stop_gate || options.remove)
                && (top.is_some() || part.suits_home())
                && !(options.essentials && part.is_optional())
        });
        if options.remove {
            // Undoing in the opposite order gives back the very bytes.
            parts.reverse();
        }
        let mut rewrites = if options.replace_bd {
            self.leftovers(place)
        } else {
            Vec::new()
        };
        for (name, part) in parts {
            let Some((base, path)) = place.locate(name) else {
                return Code::Io.fail("there is no home directory", "Set HOME.");
            };
            let known = rewrites.iter().position(|file| file.path == path);
            let at = known.unwrap_or(rewrites.len());
            if known.is_none() {
                let old = if options.from_nothing {
                    None
                } else {
                    files::read_if_present(&path)?
                };
                rewrites.push(Rewrite {
                    base,
                    path,
                    new: old.clone(),
                    warning: None,
                    old,
                });
            }
            rewrites[at].edit(part, options.remove, &around)?;
        }
        Ok(rewrites)
    }

    fn has_hook_in(&self, top: &Path) -> bool {
        self.parts.iter().any(|(name, part)| match part {
            Part::Hook(hook) => {
                fs::read_to_string(top.join(name)).is_ok_and(|text| text.contains(hook.command))
            }
            _ => false,
        })
    }
}

/// Whether any agent has been set up in a project.
pub fn is_used_in(top: &Path) -> bool {
    TARGETS.iter().any(|target| {
        let text = fs::read_to_string(top.join(target.instruction_file()));
        text.is_ok_and(|text| MARKDOWN.find(&text).is_some()) || target.has_hook_in(top)
    })
}

/// Whether our rule lets commands out of Codex's sandbox, in a project or everywhere.
pub fn has_codex_rule(top: Option<&Path>) -> bool {
    let mut places = top.map(Place::Project).into_iter().chain([Place::Home]);
    places.any(|place| {
        place
            .locate(CODEX_RULES)
            .is_some_and(|(_, path)| path.exists())
    })
}

impl Rewrite {
    fn edit(&mut self, part: Part, remove: bool, around: &Surroundings<'_>) -> Result<()> {
        let (text, path) = (self.new.as_deref(), self.path.display());
        match if remove {
            part.remove(text, around)
        } else {
            part.add(text, around)
        } {
            Ok(new) => self.new = new,
            Err(_) if remove && text.is_some_and(|text| !text.contains("git bd")) => {}
            Err(error) if !remove && part.is_optional() => {
                self.warning = Some(format!(
                    "cannot edit {path}: {error:#}; add by hand what --print shows"
                ));
            }
            Err(error) => {
                return Code::InvalidInput.fail(
                    format!("cannot edit {path}, so nothing was changed: {error:#}"),
                    Hint::EditByHand(around.target.name.into()),
                );
            }
        }
        Ok(())
    }

    pub fn changes(&self) -> bool {
        self.old != self.new
    }

    /// Whether Codex would stop reading the file before the end of our block.
    pub fn is_too_long_for_codex(&self) -> bool {
        let block = self.new.as_deref().and_then(|text| MARKDOWN.find(text));
        self.path.ends_with(targets::AGENTS_FILE)
            && block.is_some_and(|block| block.end > CODEX_READS)
    }

    pub fn apply(&self) -> Result<()> {
        match &self.new {
            _ if !self.changes() => {}
            Some(text) => files::replace(&self.path, text.as_bytes())?,
            None if self.path.is_symlink() => files::replace(&self.path, b"")?,
            None => {
                fs::remove_file(&self.path)?;
                // These go only if they are empty.
                for directory in self
                    .path
                    .ancestors()
                    .skip(1)
                    .take_while(|directory| *directory != self.base)
                {
                    drop(fs::remove_dir(directory));
                }
            }
        }
        Ok(())
    }
}
