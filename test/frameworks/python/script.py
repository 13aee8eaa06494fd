"""What every scripted model says. ../script.js is the same in JavaScript."""

import asyncio
import hashlib
import re

PICTURE = "https://pictures.invalid/one.jpg"


async def chunks(prompts, files=()):
    """Yields the answer word by word, given the user's texts so far and the bytes of their files."""
    if files:
        answer = f"The file is {hashlib.sha256(files[-1]).hexdigest()}"
    elif prompts[-1] == "recall":
        answer = f"You said {prompts[0]}"
    else:
        answer = "It is very very good."
    for index, word in enumerate(re.findall(r"\S+ ?", answer)):
        if index == 2 and prompts[-1] == "fail":
            raise RuntimeError("The model broke")
        if index == 2 and prompts[-1] == "wait":
            # Frameworks look for a cancellation between chunks, so this must not just sleep.
            for _ in range(300):
                yield ". "
                await asyncio.sleep(0.2)
        yield word
        await asyncio.sleep(0.005)


async def whole(prompts, files=()):
    return "".join([word async for word in chunks(prompts, files)])
