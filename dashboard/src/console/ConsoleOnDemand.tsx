import { type ReactNode, useEffect, useState } from "react";
import { Failed, Loading } from "../ui/states";

/** Fetches the console, with its large editor, when it is opened. React's `lazy` would hold it back for 300 ms. */
export default function ConsoleOnDemand() {
  const [content, setContent] = useState<ReactNode>(<Loading />);
  useEffect(() => {
    import("./ConsolePage").then(
      ({ default: ConsolePage }) => setContent(<ConsolePage />),
      (error: Error) => setContent(<Failed message={error.message} retry={() => location.reload()} />),
    );
  }, []);
  return content;
}
