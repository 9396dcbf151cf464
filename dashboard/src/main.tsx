import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./shell/App";
import { ignoreRepeatedInput } from "./ui/repeatedInput";
import "./styles/index.css";

ignoreRepeatedInput();

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  );
}
