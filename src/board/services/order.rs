//! The order of a column. A card takes a position between its neighbours', so a move rewrites one
//! file.

pub struct Placement {
    pub position: f64,
    /// The cards that must make room, each with its new position.
    pub shifted: Vec<(usize, f64)>,
}

/// Finds a position for a card at `index` among ascending positions. If its neighbours have equal
/// positions, as hand-written files may, the cards below are shifted.
pub fn insert(positions: &[f64], index: usize) -> Placement {
    let (above, below) = positions.split_at(index.min(positions.len()));
    let position = match (above.last(), below.first()) {
        (None, None) => 0.0,
        (None, Some(next)) => next.ceil() - 1.0,
        (Some(&last), Some(&next)) if last < last.midpoint(next) && last.midpoint(next) < next => {
            last.midpoint(next)
        }
        (Some(last), _) => last.floor() + 1.0,
    };
    let mut shifted = Vec::new();
    let mut floor = position;
    for (offset, &next) in below.iter().enumerate() {
        if next > floor {
            break;
        }
        floor += 1.0;
        shifted.push((above.len() + offset, floor));
    }
    Placement { position, shifted }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_lands_where_it_was_put_however_crowded_that_is() {
        let mut positions = vec![0.0, 0.0, 0.0, 7.0];
        for index in [1, 0, 99].into_iter().chain([2; 2000]) {
            let Placement { position, shifted } = insert(&positions, index);
            for (at, new) in shifted {
                positions[at] = new;
            }
            let index = index.min(positions.len());
            assert!(positions[..index].iter().all(|&above| above < position));
            assert!(positions[index..].iter().all(|&below| below > position));
            positions.insert(index, position);
            assert!(positions.is_sorted());
        }
    }

    #[test]
    fn an_ordinary_move_shifts_nothing() {
        assert!((0..=3).all(|index| insert(&[-1.0, 0.0, 0.5], index).shifted.is_empty()));
    }
}
