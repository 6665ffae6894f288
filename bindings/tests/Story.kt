import heirloom.Client
import heirloom.DatabaseKey
import heirloom.Draft
import heirloom.HeirloomException
import heirloom.Options
import heirloom.RecoverySecret
import java.io.File
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.runBlocking

/** Takes a server's address and an empty folder. `test_story.py` checks what it prints. */
fun main(arguments: Array<String>) = runBlocking {
    val (server, root) = arguments
    fun device(name: String) = Options("$root/$name", DatabaseKey.generate())

    val ana = Client.signUp(device("phone"), server, "ana")
    val code = ana.unsavedCode()!!.exposeSecret()
    ana.codeWasSaved()

    val listener = Client.signUp(device("ben"), server, "ben").listen()
    val events = flow { while (true) emit(listener.next() ?: break) }
    events.first { it.kind == "ready" }
    ana.send("@ben", Draft.text("under the mat"))
    println("ben heard: ${events.first { it.kind == "message" }.message?.text}")
    listener.stop()

    ana.shutdown()
    File("$root/phone").deleteRecursively()
    try {
        RecoverySecret.code("not a code")
    } catch (error: HeirloomException) {
        println("refused: ${error.code()}")
    }

    val again = Client.restore(device("laptop"), server, RecoverySecret.code(code))
    again.finishRestore()
    println("restored: ${again.history("@ben").messages.single().text}")
    again.shutdown()
}
