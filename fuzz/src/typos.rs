//! Mistakes of whole words, which get further into a parser than mistakes of single bytes.

use fastrand::Rng;

/// Deletes, or copies from elsewhere, up to two pieces.
pub(crate) fn among<T: Copy>(pieces: &mut Vec<T>, rng: &mut Rng) {
    for _ in 0..rng.usize(..3).min(pieces.len()) {
        let (place, other) = (rng.usize(..pieces.len()), pieces[rng.usize(..pieces.len())]);
        match rng.u8(..3) {
            0 => drop(pieces.remove(place)),
            1 => pieces[place] = other,
            _ => pieces.insert(place, other),
        }
    }
}

/// The text with up to two mistakes of a word or of a line.
pub(crate) fn in_text(text: &str, rng: &mut Rng) -> String {
    let ends: &[char] = if rng.u8(..4) == 0 { &['\n'] } else { &[' ', '\n', '(', ',', '.', '"'] };
    let mut pieces = text.split_inclusive(ends).collect();
    among(&mut pieces, rng);
    pieces.concat()
}

/// Half of the mutations of a target that reads text. Gives the new size, or `None` to leave this
/// one to libFuzzer.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> Option<usize> {
    let mut rng = Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| rng.bool())?;
    let changed = Some(in_text(text, &mut rng)).filter(|changed| changed != text)?;
    data[..max_size].get_mut(..changed.len())?.copy_from_slice(changed.as_bytes());
    Some(changed.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutation_keeps_to_whole_words_and_to_the_room_given() {
        let mutate = |seed| {
            let mut data = *b"one two six             ";
            let size = mutate_text(&mut data, 12, 16, seed)?;
            Some(String::from_utf8(data[..size].to_vec()).unwrap())
        };
        let texts: Vec<_> = (0..200).filter_map(mutate).collect();
        assert!(texts.len() > 20 && texts.iter().all(|text| text.len() <= 16));
        let mut words = texts.iter().flat_map(|text| text.split_whitespace());
        assert!(words.all(|word| ["one", "two", "six"].contains(&word)));
    }
}
