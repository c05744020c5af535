"""Maxwell and Ampere: constant banks, and the handles and addresses in them."""

from __future__ import annotations

from shaderlift.reflection import Binding, TextureEntry
from shaderlift.runner.case import Case, CaseBuffer, CaseTexture, bound_at
from shaderlift.runner.errors import RunError
from shaderlift.runner.guests.items import buffer_view, empty, fits, image_view, uniform_block
from shaderlift.runner.guests.pointers import memory_items
from shaderlift.runner.guests.support import SUPPORT_SLOT, support_item
from shaderlift.runner.stages import Stage, Translator
from shaderlift.runner.work import Combined, Item, Pass, Sampler

_TEXTURE_BITS = 20
_TEXTURE_MASK = (1 << _TEXTURE_BITS) - 1
_FIRST_TYPED_BUFFER = 0x101
# The top bits of a protocol entry's `handle`.
_ONE_WORD, _ORED, _SAMPLER_NUMBER_IN_BANK, _SAMPLER_NUMBER, _POOL = range(5)


def passes(translator: Translator) -> list[Pass]:
    def resolve(stage: Stage, binding: Binding) -> list[Item]:
        return _Binder(translator.case, stage).items(binding)

    return [translator.single_pass(translator.stages(), resolve)]


class _Binder:
    def __init__(self, case: Case, stage: Stage) -> None:
        self._case = case
        self._stage = stage

    def items(self, binding: Binding) -> list[Item]:
        reflection = self._stage.reflection
        if binding.slot == SUPPORT_SLOT:
            return [support_item(self._case, self._stage.name, binding)]
        for bank in reflection.cbufs:
            if bank.binding == binding.binding:
                return [uniform_block(self._bank(bank.slot), binding)]
        if binding.descriptor in ("uniform_buffer", "storage_buffer"):
            return memory_items(self._case, self._stage, binding, self._bank)
        for entry in (*reflection.textures, *reflection.images):
            if entry.binding == binding.binding:
                return self._textures(binding, entry)
        raise RunError(f"the reflection does not say where {binding.slot} is")

    def _bank(self, number: int) -> bytes:
        job = self._stage.job
        if buffer := bound_at(self._case.buffers, f"c{number}", self._stage.name):
            return buffer.data
        own = {1: job.c1, 2: job.c2}.get(number, b"")
        if not own:
            self._case.notes.append(f"{self._stage.name}: c{number} is not bound, and reads as zeros")
        return own

    def _word(self, bank: int, offset: int) -> int:
        """The handle at a byte of a bank: that of whatever the case binds there, or else the bank's own word."""
        case, slot, stage = self._case, f"c{bank}+{offset:#x}", self._stage.name
        names = [sampler.name for sampler in case.samplers]
        word = 0
        if sampler := bound_at(case.samplers, slot, stage):
            word = case.samplers.index(sampler) + 1 << _TEXTURE_BITS
        if texture := bound_at(case.textures, slot, stage):
            word |= case.textures.index(texture) + 1
            if texture.sampler and not sampler:
                word |= names.index(texture.sampler) + 1 << _TEXTURE_BITS
        elif buffer := bound_at(case.buffers, slot, stage):
            word |= _FIRST_TYPED_BUFFER + case.buffers.index(buffer)
        if not word and (data := bound_at(case.buffers, f"c{bank}", stage)):
            return int.from_bytes(data.data[offset : offset + 4], "little")
        return word

    def _handle(self, binding: Binding, entry: TextureEntry, index: int) -> int:
        kind, first, second = entry.handle >> 28, entry.handle & 0x3FFF, entry.handle >> 14 & 0x3FFF
        if kind == _POOL:
            return index << _TEXTURE_BITS if binding.descriptor == "sampler" else index
        bank = binding.origin.get("bank", 2) if entry.cbuf_slot < 0 else entry.cbuf_slot & 0xFFFF
        sampler_bank = (entry.cbuf_slot >> 16) - 1 if entry.cbuf_slot >> 16 > 0 else bank
        word = self._word(bank, 4 * first + index * binding.origin.get("stride", 8))
        masked = binding.origin.get("masked", False)
        if masked:
            word &= _TEXTURE_MASK
        if kind == _ORED:
            return word | self._word(sampler_bank, 4 * second) & ~(_TEXTURE_MASK if masked else 0)
        if kind == _SAMPLER_NUMBER_IN_BANK:
            bound = self._word(sampler_bank, 4 * second)
            return word | (bound >> _TEXTURE_BITS or bound) << _TEXTURE_BITS
        return word | second << _TEXTURE_BITS if kind == _SAMPLER_NUMBER else word

    def _textures(self, binding: Binding, entry: TextureEntry) -> list[Item]:
        count = binding.array or 1 + max(len(self._case.textures), len(self._case.samplers))
        items = [self._item(binding, self._handle(binding, entry, index)) for index in range(count)]
        if not any(items):
            self._case.notes.append(f"{self._stage.name}: {binding.slot} is not bound, and reads as zeros")
        filler = empty(binding)
        return [item or filler for item in items]

    def _item(self, binding: Binding, handle: int) -> Item | None:
        samplers, number = self._case.samplers, handle >> _TEXTURE_BITS
        sampler = samplers[number - 1].sampler if 0 < number <= len(samplers) else None
        if binding.descriptor == "sampler":
            return sampler
        found = self._texture(handle & _TEXTURE_MASK)
        if "texel" in binding.descriptor:
            return buffer_view(found.view, binding) if isinstance(found, CaseBuffer) else None
        # An array may run over the handles of other kinds of texture, which the shader does not choose.
        if not isinstance(found, CaseTexture) or (binding.array != 1 and not fits(found.image, binding)):
            return None
        view = image_view(found.image, binding)
        return Combined(view, sampler or Sampler()) if binding.descriptor == "combined_image_sampler" else view

    def _texture(self, number: int) -> CaseTexture | CaseBuffer | None:
        if 0 < number <= len(self._case.textures):
            return self._case.textures[number - 1]
        if 0 <= number - _FIRST_TYPED_BUFFER < len(self._case.buffers):
            return self._case.buffers[number - _FIRST_TYPED_BUFFER]
        return None
