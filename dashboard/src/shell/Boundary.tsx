import { Component, type ReactNode } from "react";
import { Failed } from "../ui/states";

/** Catches a page that fails, and leaves the rest usable. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    const { error } = this.state;
    return error ? <Failed message={error.message} retry={() => location.reload()} /> : this.props.children;
  }
}
