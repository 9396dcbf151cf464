import { graphql } from "../api/graphql";
import { useRequest } from "../api/hooks";
import { useDraft } from "../forms/draft";
import { TextArea, TextField } from "../forms/fields";
import { FormDialog } from "../forms/FormDialog";
import { SLUG_HINT, toSlug } from "./slug";

const CREATE = graphql(`
  mutation CreateAgent($input: CreateAgentGroupInput!) {
    createAgentGroup(input: $input) {
      slug
    }
  }
`);

export function NewAgent({ onClose, onCreated }: { onClose: () => void; onCreated: (slug: string) => void }) {
  const request = useRequest();
  const { values, edits, bind, set, discard } = useDraft<Record<"name" | "slug" | "instructions", string | null>>(
    "new agent",
    {
      name: null,
      slug: null,
      instructions: null,
    },
  );
  const slug = edits.slug ?? toSlug(values.name ?? "");
  async function create() {
    const { createAgentGroup } = await request(CREATE, { input: { ...values, slug } });
    discard();
    onCreated(createAgentGroup.slug);
  }
  return (
    <FormDialog title="New agent" verb="Create agent" run={create} onClose={onClose} onCancel={discard}>
      <TextField label="Name" placeholder="Support" {...bind("name")} />
      <TextField
        label="Slug"
        required
        hint={SLUG_HINT}
        {...bind("slug")}
        value={slug}
        onChange={(text) => set({ slug: text ?? "" })}
      />
      <TextArea
        label="Instructions"
        hint="What it is told before every turn. You can write these later."
        {...bind("instructions")}
      />
    </FormDialog>
  );
}
