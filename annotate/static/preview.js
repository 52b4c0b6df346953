import { focusStart } from "./keys.js";

focusStart();
