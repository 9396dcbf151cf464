fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A symbolic link to the workspace's file, which `cargo package` replaces with its content.
    cynic_codegen::register_schema("patchbay").from_sdl_file("schema.graphql")?.as_default()?;
    Ok(())
}
