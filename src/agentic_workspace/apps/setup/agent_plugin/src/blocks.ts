// Shows the program's lines as LM Studio's blocks.
import type { PredictionLoopHandlerController as Controller } from "@lmstudio/sdk";

type Block = ReturnType<Controller["createContentBlock"]>;
type ToolStatus = ReturnType<Controller["createToolStatus"]>;
type Call = { callId: number; name: string; parameters: Record<string, unknown> };

export type Part =
  | { type: "text" | "thinking"; text: string }
  | ({ type: "call" | "ask" } & Call)
  | { type: "status"; callId: number; status: Parameters<Controller["createToolStatus"]>[1] }
  | { type: "result"; callId: number; content: string };

export class Blocks {
  private open?: { type: "text" | "thinking"; block: Block };
  private readonly statuses = new Map<number, ToolStatus>();

  constructor(private readonly ctl: Controller) {}

  show(part: Part): void {
    if (part.type === "text" || part.type === "thinking") {
      this.blockFor(part.type).appendText(part.text);
    } else if (part.type === "call") {
      const { callId, name, parameters } = part;
      this.close();
      this.ctl.createContentBlock().appendToolRequest({ callId, name, parameters });
      this.statuses.set(callId, this.ctl.createToolStatus(callId, { type: "toolCallQueued" }));
    } else if (part.type === "status") {
      this.statuses.get(part.callId)?.setStatus(part.status);
    } else if (part.type === "result") {
      const { callId, content } = part;
      this.close();
      this.ctl.createContentBlock({ roleOverride: "tool" }).appendToolResult({ callId, content });
    }
  }

  close(): void {
    if (this.open?.type === "thinking") this.open.block.setStyle({ type: "thinking", ended: true });
    this.open = undefined;
  }

  private blockFor(type: "text" | "thinking"): Block {
    if (this.open?.type === type) return this.open.block;
    this.close();
    const options = type === "thinking" ? { style: { type }, includeInContext: false } : {};
    this.open = { type, block: this.ctl.createContentBlock(options) };
    return this.open.block;
  }
}
