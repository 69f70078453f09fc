//! What sets a bead apart from ordinary work. Lists and `ready` hide beads by these flags.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct BeadFlags: u8 {
        const TEMPLATE = 1;
        const GATE = 2;
        const INFRASTRUCTURE = 4;
        const NOT_WORK = 8;
        const WISP = 16;
        const PINNED = 32;
        const PEER = 64;
    }
}
