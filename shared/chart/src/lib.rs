//! Draws a chart as a PNG. The font is built in, because Lambda has none.

mod axes;
#[cfg(test)]
mod tests;

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use usher_core::reply::chart::{Chart, Point, abridged};

type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
type Drawn<T = ()> = Result<T, Box<dyn Error>>;

// Sizes are in pixels.
const WIDTH: i32 = 1200;
const MARGIN: i32 = 24;
const TITLE_HEIGHT: i32 = 84;
const PLOT_HEIGHT: i32 = 460;
const TIME_LABELS_HEIGHT: i32 = 44;
const LEGEND_ROW_HEIGHT: i32 = 28;
const SWATCH_WIDTH: i32 = 22;
const AMOUNT_WIDTH: i32 = 110;
const TITLE_SIZE: i32 = 26;
const TEXT_SIZE: i32 = 20;

/// More series get a legend of two columns.
const FEW_SERIES: usize = 8;
/// More points get thin lines, which hide less of each other.
const FEW_POINTS: usize = 5_000;
/// Plotters centres a text this far above where it is asked to.
const TEXT_DROP: i32 = 4;
const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(0x1a, 0x1f, 0x24);
const QUIET: RGBColor = RGBColor(0x5c, 0x66, 0x70);
const GRID: RGBColor = RGBColor(0xe1, 0xe4, 0xe8);
#[rustfmt::skip]
const COLOURS: [u32; 20] = [
    0x1d6fd1, 0xe8710a, 0x1a9850, 0xd62839, 0x8446c9, 0x00a3b4, 0xc9a100, 0xe0529c, 0x7a4b2a, 0x4d565f,
    0x7db8f5, 0xffb36b, 0x7fd16f, 0xf79a94, 0xc3a3ee, 0x0b5d5b, 0x6f7d00, 0x8a1150, 0x14286e, 0xa8afb6,
];

pub fn png(chart: &Chart) -> Result<Vec<u8>, String> {
    encoded(chart).map_err(|error| error.to_string())
}

fn encoded(chart: &Chart) -> Drawn<Vec<u8>> {
    register_font(FONT, FontStyle::Normal, dejavu::sans::regular()).map_err(|_| "the font cannot be read")?;
    let legend_top = TITLE_HEIGHT + PLOT_HEIGHT + TIME_LABELS_HEIGHT;
    let height = legend_top + (legend_rows(chart) as i32 + 1) * LEGEND_ROW_HEIGHT + MARGIN / 2;
    let mut pixels = vec![u8::MAX; (WIDTH * height * 3) as usize];
    {
        let area = BitMapBackend::with_buffer(&mut pixels, (WIDTH as u32, height as u32)).into_drawing_area();
        let title = fitted(&area, &chart.title, TITLE_SIZE, WIDTH - 2 * MARGIN)?;
        area.draw_text(&title, &font(TITLE_SIZE, &INK, HPos::Left), (MARGIN, 32))?;
        area.draw_text(&chart.period(), &font(TEXT_SIZE, &QUIET, HPos::Left), (MARGIN, 62))?;
        plot(&area, chart)?;
        legend(&area, chart, legend_top)?;
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, WIDTH as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}

fn font(size: i32, colour: &RGBColor, side: HPos) -> TextStyle<'_> {
    TextStyle::from((FONT, size)).color(colour).pos(Pos::new(side, VPos::Center))
}

fn colour(series: usize) -> RGBColor {
    let [_, red, green, blue] = COLOURS[series % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

fn width_of(area: &Area, text: &str, size: i32) -> Drawn<i32> {
    Ok(area.estimate_text_size(text, &font(size, &INK, HPos::Left))?.0 as i32)
}

/// As much of the text as has room.
fn fitted(area: &Area, text: &str, size: i32, room: i32) -> Drawn<String> {
    let mut shown = text.to_owned();
    loop {
        let width = width_of(area, &shown, size)?;
        if width <= room {
            return Ok(shown);
        }
        shown = abridged(text, shown.chars().count() * room as usize / width as usize);
    }
}

fn plot(area: &Area, chart: &Chart) -> Drawn {
    let (times, (values, size)) = (axes::of_time(chart), axes::of_values(chart));
    let widths = values.ticks.iter().map(|(_, label)| width_of(area, label, TEXT_SIZE));
    let left = MARGIN + widths.collect::<Drawn<Vec<_>>>()?.into_iter().max().unwrap_or(0) + 12;
    let (right, bottom) = (WIDTH - 2 * MARGIN, TITLE_HEIGHT + PLOT_HEIGHT);
    let frame = area.clone().shrink((left, TITLE_HEIGHT), (right - left, PLOT_HEIGHT));
    let plot = ChartBuilder::on(&frame).build_cartesian_2d(times.range.clone(), values.range.clone())?;

    for (value, label) in &values.ticks {
        let (_, y) = plot.backend_coord(&(times.range.start, *value));
        area.draw(&PathElement::new([(left, y), (right, y)], GRID))?;
        area.draw_text(label, &font(TEXT_SIZE, &QUIET, HPos::Right), (left - 12, y + TEXT_DROP))?;
    }
    for (time, label) in &times.ticks {
        let (x, _) = plot.backend_coord(&(*time, values.range.start));
        area.draw(&PathElement::new([(x, TITLE_HEIGHT), (x, bottom + 6)], GRID))?;
        area.draw_text(label, &font(TEXT_SIZE, &QUIET, HPos::Center), (x, bottom + 22))?;
    }
    area.draw(&PathElement::new([(left, TITLE_HEIGHT), (left, bottom), (right, bottom)], QUIET))?;

    // Plotters smooths only a line of one pixel, so a thick one is several side by side.
    let points: usize = chart.series.iter().map(|series| series.points.len()).sum();
    let strokes: &[_] = if points <= FEW_POINTS { &[(0, 0), (1, 0), (0, 1)] } else { &[(0, 0)] };
    for (number, series) in chart.series.iter().enumerate() {
        for unbroken in series.points.split(|Point(_, value)| value.is_none()) {
            let place =
                |Point(time, value): &Point| Some(plot.backend_coord(&(*time as f64, (*value)? / size)));
            let path: Vec<_> = unbroken.iter().filter_map(place).collect();
            if let [alone] = path[..] {
                area.draw(&Circle::new(alone, 3, colour(number).filled()))?;
            }
            for (across, down) in strokes {
                let moved: Vec<_> = path.iter().map(|(x, y)| (x + across, y + down)).collect();
                area.draw(&PathElement::new(moved, colour(number)))?;
            }
        }
    }
    Ok(())
}

fn legend_rows(chart: &Chart) -> usize {
    match chart.series.len() {
        few @ ..=FEW_SERIES => few.max(1),
        many => many.div_ceil(2),
    }
}

fn legend(area: &Area, chart: &Chart, top: i32) -> Drawn {
    let rows = legend_rows(chart);
    let columns = chart.series.len().div_ceil(rows).max(1) as i32;
    let width = (WIDTH - MARGIN) / columns - MARGIN;
    // Two columns have room for the last value only.
    let shown = if columns == 1 { 3 } else { 1 };
    let write_amounts = |amounts: [String; 3], left: i32, y: i32, ink: &RGBColor| -> Drawn {
        for (amount, from_right) in amounts.iter().rev().zip(0..shown) {
            let x = left + width - from_right * (AMOUNT_WIDTH + MARGIN);
            area.draw_text(amount, &font(TEXT_SIZE, ink, HPos::Right), (x, y))?;
        }
        Ok(())
    };
    for (number, series) in chart.series.iter().enumerate() {
        let left = MARGIN + (number / rows) as i32 * (width + MARGIN);
        let y = top + LEGEND_ROW_HEIGHT / 2 + (number % rows + 1) as i32 * LEGEND_ROW_HEIGHT;
        if number % rows == 0 {
            write_amounts(["min", "max", "last"].map(String::from), left, y - LEGEND_ROW_HEIGHT, &QUIET)?;
        }
        let middle = y - TEXT_DROP;
        area.draw(&Rectangle::new(
            [(left, middle - 5), (left + SWATCH_WIDTH, middle + 5)],
            colour(number).filled(),
        ))?;
        let room = width - SWATCH_WIDTH - shown * (AMOUNT_WIDTH + MARGIN);
        let label = fitted(area, &series.label, TEXT_SIZE, room)?;
        area.draw_text(&label, &font(TEXT_SIZE, &INK, HPos::Left), (left + SWATCH_WIDTH + 10, y))?;
        write_amounts(series.summary(&chart.unit), left, y, &INK)?;
    }
    Ok(())
}
