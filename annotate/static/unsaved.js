// For practice and the preview: the keys, with nothing to save.
import { focusStart } from "./keys.js";

focusStart();
