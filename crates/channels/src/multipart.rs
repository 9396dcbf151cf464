//! A `multipart/form-data` request with one file.

use entity::file;
use reqwest::RequestBuilder;
use reqwest::header::CONTENT_TYPE;

use crate::platform_client::TRANSFER_TIMEOUT;

pub struct FilePart<'a> {
    pub field_name: &'a str,
    pub mime_type: &'a str,
    pub file: &'a file::Model,
}

/// The upload has checked that the name and the media type contain no line break.
pub fn attach_form(
    request: RequestBuilder,
    fields: &[(&str, &str)],
    part: FilePart,
) -> RequestBuilder {
    let boundary = uuid::Uuid::new_v4().simple();
    let start_part =
        |name| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
    let mut head = String::new();
    for (name, value) in fields {
        head += &format!("{}\r\n\r\n{value}\r\n", start_part(*name));
    }
    let FilePart { field_name, mime_type, file } = part;
    let (start, file_name) = (start_part(field_name), file.name.replace('"', "%22"));
    head += &format!("{start}; filename=\"{file_name}\"\r\nContent-Type: {mime_type}\r\n\r\n");
    let tail = format!("\r\n--{boundary}--\r\n");
    request
        .timeout(TRANSFER_TIMEOUT)
        .header(CONTENT_TYPE, format!("multipart/form-data; boundary={boundary}"))
        .body([head.as_bytes(), &file.content, tail.as_bytes()].concat())
}

/// Whether Telegram and WhatsApp can show `file` as a photo.
pub fn is_photo(file: &file::Model) -> bool {
    matches!(file.mime_type.as_str(), "image/jpeg" | "image/png")
}
