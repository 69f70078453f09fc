//! Which writes must reach the disk before they count, as `core.fsync` says.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Durability {
    pub loose_objects: bool,
    pub packs: bool,
    pub references: bool,
}

const LOOSE: u8 = 1;
const PACK: u8 = 2;
const REFERENCE: u8 = 4;

impl Durability {
    /// As in git, the list adds to a default of packs alone; `none` drops that default and `-name`
    /// a part of it.
    pub fn from_config(fsync: &str, fsync_object_files: bool) -> Durability {
        let (mut default, mut added) = (PACK, if fsync_object_files { LOOSE } else { 0 });
        for word in fsync.split(',').map(str::trim) {
            let parts = match word.trim_start_matches('-') {
                "loose-object" => LOOSE,
                "pack" | "pack-metadata" => PACK,
                "reference" => REFERENCE,
                "objects" => LOOSE | PACK,
                "committed" | "added" | "all" => LOOSE | PACK | REFERENCE,
                _ => 0,
            };
            match word {
                "none" => default = 0,
                _ if word.starts_with('-') => default &= !parts,
                _ => added |= parts,
            }
        }
        let on = |part| (default | added) & part != 0;
        Durability {
            loose_objects: on(LOOSE),
            packs: on(PACK),
            references: on(REFERENCE),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_git() {
        let read = |value| {
            let Durability {
                loose_objects,
                packs,
                references,
            } = Durability::from_config(value, false);
            [loose_objects, packs, references]
        };
        assert_eq!(read(""), [false, true, false]);
        assert_eq!(read("none"), [false, false, false]);
        assert_eq!(read("committed"), [true, true, true]);
        assert_eq!(read("-pack, reference"), [false, false, true]);
    }
}
