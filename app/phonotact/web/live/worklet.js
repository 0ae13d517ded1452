// On the audio thread: the microphone's samples as 16-bit PCM, a tenth of a second at a time.

class Blocks extends AudioWorkletProcessor {
  #block = new Int16Array(Math.round(sampleRate / 10));
  #nFilled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#block[this.#nFilled++] = 32767 * Math.max(-1, Math.min(sample, 1));
      if (this.#nFilled < this.#block.length) continue;
      this.port.postMessage(this.#block);
      this.#nFilled = 0;
    }
    return true;
  }
}

registerProcessor("blocks", Blocks);
