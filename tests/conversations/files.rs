//! Files that go with a reply.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use usher_adapters::chat::{Audience, Delivery};
use usher_core::common::ids::{ChannelId, PersonId};
use usher_core::reply::{File, Reply};
use usher_core::request::{Entrance, Origin, Place, Surface};
use usher_tests::fake::{discord, slack, teams};
use usher_tests::{ANA, Setup, Sight, Team, Upload, on_every_platform};

on_every_platform!(a_file_arrives_byte_for_byte_and_only_where_its_reply_does);

async fn a_file_arrives_byte_for_byte_and_only_where_its_reply_does(surface: Surface) {
    let team = Setup::on(surface).start().await;
    let (to, channel) = match surface {
        Surface::Discord => (PersonId::on("discord", &discord::id_of("ana")), discord::CHANNEL),
        Surface::Teams => (PersonId::on("teams", &teams::id_of("ana")), teams::CHANNEL),
        _ => (PersonId::on("slack", &slack::user_id(ANA)), "C0OPS"),
    };
    let place = Place { channel: ChannelId::new(channel), ..Place::typed(surface) };
    let origin = Origin { place, message: None, handle: None };
    let bytes: Vec<u8> = (0..=255).chain(*b"\r\n\r\n--").collect();
    for (audience, sight) in
        [(Audience::Everyone, Sight::Everyone), (Audience::Alone, Sight::Only("ana".into()))]
    {
        let reply = Reply::of_file(File::bytes("result", "image/png", bytes.clone()));
        team.door.chats[&surface]
            .deliver(&origin, &Delivery { to: to.clone(), audience, reply })
            .await
            .unwrap();
        let shown = team.platform.next_shown().unwrap();
        assert_eq!(shown.text, "The answer is a file: result.png (image/png, 262 bytes).");
        let upload = Upload { name: "result.png".into(), bytes: bytes.clone(), sight };
        assert_eq!(team.platform.uploads().pop(), Some(upload));
    }
}

#[tokio::test]
async fn a_typed_surface_gets_the_file_in_its_answer() {
    let mut team = Team::new().await;
    team.backend.responds(([("content-type", "image/png")], b"\x89PNG\r\n\x1a\n\0\xff".to_vec()));
    let answer = team.typed(Entrance::Line, "flag list").await;
    let file =
        serde_json::json!({"name": "result.png", "media_type": "image/png", "base64": "iVBORw0KGgoA/w=="});
    assert_eq!(serde_json::json!(answer)["file"], file);
}

#[tokio::test]
async fn a_pictures_compressed_bytes_are_not_taken_for_a_secret() {
    let mut team = Team::new().await;
    let picture = include_bytes!("../../docs/chart.png");
    let mut noise = vec![0; 500_000];
    StdRng::seed_from_u64(7).fill_bytes(&mut noise);
    for bytes in [picture.to_vec(), [&picture[..16], &noise].concat()] {
        team.backend.responds(([("content-type", "image/png")], bytes));
        team.say(ANA, "flag list").await;
        team.hears_among("The answer is a file: result.png");
    }
}
