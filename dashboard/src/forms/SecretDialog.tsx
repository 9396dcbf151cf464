import type { ReactNode } from "react";
import { Button, Copyable } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Form } from "./Form";

interface Props {
  title: string;
  what: string;
  secret: string;
  onClose: () => void;
  children: ReactNode;
}

/** Shows something that cannot be shown again, so a stray click does not close it. */
export function SecretDialog({ title, what, secret, onClose, children }: Props) {
  const done = (
    <Button type="submit" kind="primary">
      Done
    </Button>
  );
  return (
    <Dialog title={title} onClose={onClose}>
      <Form isModal onSubmit={onClose} actions={done}>
        <p>{children}</p>
        <Copyable what={what} text={secret} />
      </Form>
    </Dialog>
  );
}
